// Send, recv, infeed and outfeed, as XLA writes them, and the rules of their callbacks.

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>

#include "support/harness.h"

#define RECV(name, channel) \
    " " name "0 = (s32[3], u32[], token[]) recv(t), channel_id=" channel ", is_host_transfer=true"
#define RECV_DONE(name, channel)                                               \
    " " name "1 = (s32[3], token[]) recv-done(" name "0), channel_id=" channel \
    ", is_host_transfer=true"                                                  \
    " " name " = s32[3] get-tuple-element(" name "1), index=0"

// Nothing uses the tokens of the send and the outfeed, and the two infeeds are alike.
static const char conversation[] = "ENTRY e { x = s32[3] parameter(0) t = token[] after-all()" RECV(
    "a", "7") " sorted = s32[3] reverse(x), dimensions={0} twice = s32[3] add(sorted, x)"
              " s = (s32[3], u32[], token[]) send(twice, t), channel_id=5, is_host_transfer=true"
              " d = token[] send-done(s), channel_id=5, is_host_transfer=true" RECV_DONE(
                  "a", "7") " f = ((s32[3], s32[]), token[]) infeed(t), infeed_config=\"\" g = "
                            "((s32[3], s32[]), token[]) infeed(t)"
                            " p = (s32[3], s32[]) get-tuple-element(g), index=0 o = token[] "
                            "outfeed(p, t), outfeed_shape=(s32[3]{0}, s32[])"
                            " r = s32[3] add(a, x) }";

// Writes down each call. What it gives counts up from 10.
typedef struct Diary {
    char text[256];
    int32_t next;
    const char *failing; // the callback that fails
    pthread_t helper;
} Diary;

static tenon_status note(Diary *diary, const char *kind, const tenon_transfer *transfer, bool fills,
                         tenon_error *error) {
    FILE *file = fmemopen(diary->text, sizeof diary->text, "a");
    fprintf(file, "%s %d%s", kind, (int)transfer->channel,
            transfer->is_abandoned ? " abandoned" : "");
    for (int i = 0; i < transfer->count; i++) {
        int32_t *elements = transfer->arrays[i];
        for (int k = 0; k < tenon_shape_elements(transfer->shapes[i]); k++) {
            if (fills)
                elements[k] = diary->next++;
            else if (strcmp(kind, "send") == 0 || strcmp(kind, "outfeed") == 0)
                fprintf(file, ":%d", elements[k]);
        }
    }
    fprintf(file, ", ");
    fclose(file);
    bool fails = diary->failing && strcmp(diary->failing, kind) == 0;
    return fails ? error_set(error, TENON_NOT_FOUND, "the queue is empty") : TENON_OK;
}

#define CALLBACK(name, kind, fills)                                                             \
    static tenon_status name(void *diary, const tenon_transfer *transfer, tenon_error *error) { \
        return note(diary, kind, transfer, fills, error);                                       \
    }
CALLBACK(on_send, "send", false)
CALLBACK(on_outfeed, "outfeed", false)
CALLBACK(on_recv, "recv", true)
CALLBACK(on_infeed, "infeed", true)

static void *write_later(void *array) {
    memcpy(array, (int32_t[]){100, 200, 300}, 3 * sizeof(int32_t));
    return NULL;
}

static tenon_status start_helper(void *context, const tenon_transfer *transfer,
                                 tenon_error *error) {
    Diary *diary = context;
    cr_assert_eq(pthread_create(&diary->helper, NULL, write_later, transfer->arrays[0]), 0);
    return note(diary, "recv", transfer, false, error);
}

static tenon_status join_helper(void *context, const tenon_transfer *transfer, tenon_error *error) {
    Diary *diary = context;
    pthread_join(diary->helper, NULL);
    return note(diary, "done", transfer, false, error);
}

static tenon_error error;

// With x = {1, 2, 3}.
static tenon_status run(tenon_executable *executable, const Setting *setting,
                        const tenon_callbacks *callbacks, int32_t *found) {
    tenon_buffer *buffers[2] = {0};
    must(tenon_buffer_create(device_for(setting), (Shape){TENON_S32, 1, &(int64_t){3}},
                             (int32_t[]){1, 2, 3}, buffers, &error),
         &error);
    tenon_status status = tenon_run(
        executable,
        &(tenon_call){sizeof(tenon_call), 1, buffers, 1, buffers + 1, .callbacks = callbacks},
        &error);
    if (status == TENON_OK)
        must(tenon_buffer_read(buffers[1], found, 3 * sizeof *found, &error), &error);
    tenon_buffer_release(buffers[0]);
    tenon_buffer_release(buffers[1]);
    return status;
}

Test(transfers, each_happens_once_and_in_order_on_every_device) {
    for (const Setting *setting = all_settings(); setting->device; setting++) {
        tenon_executable *executable = compile_text(conversation, setting);
        Diary diary = {.next = 10};
        tenon_callbacks callbacks = {sizeof callbacks, &diary,  on_send,
                                     on_outfeed,       on_recv, on_infeed};
        int32_t found[3] = {0};
        must(run(executable, setting, &callbacks, found), &error);
        cr_expect_str_eq(diary.text,
                         "recv 7, send 5:4:4:4, infeed 0, infeed 0, outfeed 0:17:18:19:20, ", "%s",
                         diary.text);
        cr_expect(found[0] == 11 && found[1] == 13 && found[2] == 15);
        tenon_executable_release(executable);
    }
}

Test(transfers, a_recv_may_be_filled_by_another_thread_and_a_failure_ends_it) {
    const Setting *setting = &(Setting){"opaque:0"};
    tenon_executable *executable = compile_text(conversation, setting);
    Diary diary = {.failing = "send"};
    tenon_callbacks callbacks = {sizeof callbacks, &diary,    on_send,    on_outfeed,
                                 start_helper,     on_infeed, join_helper};
    int32_t found[3] = {0};
    cr_expect_eq(run(executable, setting, &callbacks, found), TENON_NOT_FOUND);
    cr_expect_str_eq(error.message, "the send callback failed at 's' (line 1): the queue is empty");
    cr_expect_str_eq(diary.text, "recv 7, send 5:4:4:4, done 7 abandoned, ", "%s", diary.text);
    diary = (Diary){0};
    must(run(executable, setting, &callbacks, found), &error);
    cr_expect(found[0] == 101 && found[2] == 303 &&
              strstr(diary.text, "send 5:4:4:4, done 7, infeed"));
    tenon_executable_release(executable);
}

Test(transfers, a_missing_callback_is_an_error_before_anything_runs) {
    const Setting *cpu = &(Setting){"cpu"};
    tenon_executable *executable = compile_text(conversation, cpu);
    cr_expect_eq(run(executable, cpu, NULL, NULL), TENON_INVALID);
    cr_expect_str_eq(error.message,
                     "'a0' (line 1) needs a callback for recv, and the call has none");
    Diary diary = {0};
    tenon_callbacks callbacks = {sizeof callbacks, &diary, on_send, NULL, on_recv, on_infeed};
    cr_expect_eq(run(executable, cpu, &callbacks, NULL), TENON_INVALID);
    cr_expect(strstr(error.message, "for outfeed") && !*diary.text);
    tenon_executable_release(executable);
}

// The loop has no state, and the branch no result.
Test(transfers, control_flow_is_kept_for_its_effects_alone) {
    static const char text[] =
        "test { s = () parameter(0) t = token[] after-all() f = (s32[], token[]) infeed(t)"
        " i = s32[] get-tuple-element(f), index=0 n = s32[] constant(12) r = pred[] compare(i, n), "
        "direction=LT }"
        "say { s = () parameter(0) t = token[] after-all() c = s32[] constant(4) o = token[] "
        "outfeed(c, t) r = () tuple() }"
        "ENTRY e { x = s32[3] parameter(0) n = () tuple() w = () while(n), condition=test, body=say"
        " y = s32[1] slice(x), slice={[0:1]} i = s32[] reshape(y)"
        " c = () conditional(i, n, n), branch_computations={say, say} r = s32[3] negate(x) }";
    for (const Setting *setting = all_settings(); setting->device; setting++) {
        tenon_executable *executable = compile_text(text, setting);
        Diary diary = {.next = 10};
        tenon_callbacks callbacks = {sizeof callbacks, &diary, .outfeed = on_outfeed,
                                     .infeed = on_infeed};
        must(run(executable, setting, &callbacks, (int32_t[3]){0}), &error);
        cr_expect_str_eq(diary.text,
                         "infeed 0, outfeed 0:4, infeed 0, outfeed 0:4, infeed 0, outfeed 0:4, ",
                         "%s", diary.text);
        tenon_executable_release(executable);
    }
}

// Without the rule, the late recv would take the place of the early temporaries.
Test(transfers, a_recv_s_buffer_overlaps_no_other) {
    static const char text[] =
        "ENTRY e { x = s32[3] parameter(0) t = token[] after-all() b = s32[3] reverse(x), "
        "dimensions={0}"
        " c = s32[3] multiply(b, b) o = token[] outfeed(c, t)" RECV("a", "1")
            RECV_DONE("a", "1") " n = s32[3] negate(a) r = s32[3] reverse(n), dimensions={0} }";
    for (const Setting *setting = all_settings(); setting->device; setting++) {
        tenon_executable *executable = compile_text(text, setting);
        const tenon_plan *plan = tenon_executable_plan(executable);
        const tenon_temporary *received = NULL;
        for (int i = 0; i < plan->temporary_count; i++)
            if (strcmp(plan->temporaries[i]->name, "a0") == 0 &&
                plan->temporaries[i]->shape.rank == 1)
                received = plan->temporaries[i];
        cr_assert(received && plan->temporary_count > 2);
        for (int i = 0; received && i < plan->temporary_count; i++) {
            const tenon_temporary *other = plan->temporaries[i];
            cr_expect(other == received || other->offset >= received->offset + received->bytes ||
                      received->offset >= other->offset + other->bytes);
        }
        tenon_executable_release(executable);
    }
}

Test(transfers, what_cannot_work_is_refused_by_name) {
    static const char *const cases[][2] = {
        {"ENTRY e { t = token[] after-all()" RECV("a", "1") " r = s32[] constant(0) }",
         "expected one recv-done"},
        {"ENTRY e { t = token[] after-all()" RECV("a", "1") " b = s32[3] get-tuple-element(a0), "
                                                            "index=0" RECV_DONE(
                                                                "a", "1") " r = s32[3] add(a, b) }",
         "and no other use"},
        {"ENTRY e { a0 = (s32[3], u32[], token[]) parameter(0)" RECV_DONE("a", "1") " }",
         "expected a recv of the same computation"},
        {"ENTRY e { t = token[] after-all() s = (token[], u32[], token[]) send(t, t), channel_id=1 "
         "}",
         "several devices"},
        {"ENTRY e { x = s32[] parameter(0) o = token[] outfeed(x) }", "to be pred[0]"},
        {"f { a = s32[] parameter(0) b = s32[] parameter(1) t = token[] after-all() o = token[] "
         "outfeed(a, t) c = s32[] add(a, b) }"
         " ENTRY e { x = s32[3] parameter(0) z = s32[] constant(0) r = s32[] reduce(x, z), "
         "dimensions={0}, to_apply=f }",
         "has a transfer"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        tenon_program *program;
        cr_expect_eq(tenon_program_read(cases[i][0], strlen(cases[i][0]), "test", &program, &error),
                     TENON_INVALID);
        cr_expect(strstr(error.message, cases[i][1]), "found: %s", error.message);
    }
}
