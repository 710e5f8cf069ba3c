// The tuner's trials.

#include "sdk/trials.h"

#include <inttypes.h>

enum { FILLED_LEVEL = 2, REFILLED_LEVEL = 3, TIMED_RUNS = 4, FAR_BEHIND = 3 };

// A complex element is taken for its two parts.
static Sampled sampled(const Trials *trials, int number) {
    const TunedBuffer *buffer = &trials->contest->buffers[number];
    return (Sampled){trials->addresses[number], buffer->bytes, tenon_type_of_part(buffer->type),
                     number};
}

static int buffer_count(const Trials *trials) {
    return trials->contest->buffer_count +
           (trials->candidate ? trials->candidate->workspace_count : 0);
}

static const TunedBuffer *buffer_at(const Trials *trials, int number) {
    int own = number - trials->contest->buffer_count;
    return own < 0 ? &trials->contest->buffers[number] : &trials->candidate->workspaces[own];
}

// ---- Buffers -----------------------------------------------------------------------------------

static tenon_status allocate_from(Trials *trials, int first, tenon_error *error) {
    if (buffer_count(trials) > MAX_TUNED_BUFFERS)
        return plugin_fail(error, TENON_UNSUPPORTED, "it has over %d buffers", MAX_TUNED_BUFFERS);
    size_t redzone_bytes = trials->level >= CHECKED_LEVEL ? trials->redzone_bytes : 0;
    for (int i = first; i < buffer_count(trials); i++) {
        TRY(guarded_allocate(trials->rig, buffer_at(trials, i)->bytes, redzone_bytes,
                             &trials->buffers[i], error));
        trials->addresses[i] = guarded_address(&trials->buffers[i]);
    }
    return TENON_OK;
}

static tenon_status release_from(Trials *trials, int first, tenon_error *error) {
    tenon_status status = rig_drain(trials->rig, error);
    for (int i = first; i < MAX_TUNED_BUFFERS; i++)
        guarded_release(trials->rig, &trials->buffers[i]);
    trials->candidate = NULL;
    return status;
}

// All but the operands is poisoned, so that a candidate cannot live on what another has left.
static tenon_status fill_buffers(Trials *trials, tenon_error *error) {
    for (int i = 0; i < buffer_count(trials); i++) {
        if (i < trials->contest->buffer_count && i != trials->contest->result)
            TRY(samples_fill_operand(trials->rig, &trials->samples, sampled(trials, i), error));
        else
            TRY(rig_poison(trials->rig, trials->addresses[i], buffer_at(trials, i)->bytes, error));
    }
    return TENON_OK;
}

// ---- Running -----------------------------------------------------------------------------------

static tenon_status run_once(const Rig *rig, const void *state, tenon_error *error) {
    const Trials *trials = state;
    return trials->contest->run(rig, trials->candidate, trials->addresses, error);
}

static tenon_status start_turn(Trials *trials, const Candidate *candidate, tenon_error *error) {
    trials->candidate = candidate;
    TRY(allocate_from(trials, trials->contest->buffer_count, error));
    if (trials->level >= REFILLED_LEVEL)
        TRY(fill_buffers(trials, error));
    return run_once(trials->rig, trials, error);
}

// Noise only adds time, so the least counts. One that is far behind is not timed again.
static tenon_status time_turn(const Trials *trials, double *out_microseconds, tenon_error *error) {
    for (int run = 0; run < TIMED_RUNS; run++) {
        double time;
        TRY(rig_time(trials->rig, run_once, trials, &time, error));
        time = MAX(time, 1e-3); // 0 stands for no time
        *out_microseconds = run == 0 ? time : MIN(time, *out_microseconds);
        if (trials->best_microseconds > 0 &&
            *out_microseconds > FAR_BEHIND * trials->best_microseconds)
            break;
    }
    return TENON_OK;
}

// ---- Checking ----------------------------------------------------------------------------------

typedef struct Finding {
    tenon_trial *trial;
    char *detail;
    size_t size;
} Finding;

// The first finding stands.
PRINTF_LIKE(3) static void find(const Finding *finding, tenon_fate fate, const char *format, ...) {
    if (finding->trial->detail)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->detail, finding->size, format, arguments);
    va_end(arguments);
    finding->trial->fate = fate;
    finding->trial->detail = finding->detail;
}

// It looks at every buffer, which mends them all.
static tenon_status check_redzones(const Trials *trials, const Finding *finding,
                                   tenon_error *error) {
    for (int i = 0; i < buffer_count(trials); i++) {
        Damage damage;
        TRY(guarded_check(trials->rig, &trials->buffers[i], &damage, error));
        if (damage.side != NO_DAMAGE)
            find(finding, TENON_FATE_OUT_OF_BOUNDS,
                 "it wrote to the redzone %s %s, at offset %" PRId64,
                 damage.side == DAMAGE_BEFORE ? "before" : "after", buffer_at(trials, i)->name,
                 damage.offset);
    }
    return TENON_OK;
}

static tenon_status check_turn(Trials *trials, const Finding *finding, tenon_error *error) {
    const Contest *contest = trials->contest;
    TRY(check_redzones(trials, finding, error));
    for (int i = 0; i < contest->buffer_count && !finding->trial->detail; i++) {
        Mismatch mismatch;
        bool is_result = i == contest->result;
        if (is_result)
            TRY(samples_check_result(trials->rig, &trials->samples, sampled(trials, i), &mismatch,
                                     error));
        else
            TRY(samples_check_operand(trials->rig, &trials->samples, sampled(trials, i), &mismatch,
                                      error));
        int parts = is_complex(contest->buffers[i].type) ? 2 : 1;
        if (mismatch.position >= 0)
            find(finding, is_result ? TENON_FATE_WRONG : TENON_FATE_OUT_OF_BOUNDS,
                 "it left element %" PRId64 " of %s as %g, not %g", mismatch.position / parts,
                 contest->buffers[i].name, mismatch.found, mismatch.expected);
    }
    return TENON_OK;
}

// ---- Trials ------------------------------------------------------------------------------------

tenon_status trials_begin(Trials *trials, tenon_error *error) {
    const Contest *contest = trials->contest;
    bool is_checked = trials->level >= CHECKED_LEVEL;
    if (is_checked && !contest->reference)
        return plugin_fail(error, TENON_INVALID, "the contest for %s has no reference",
                           contest->operation);
    TRY(samples_create(&trials->samples, is_checked ? contest->buffers[contest->result].bytes : 0,
                       error));
    TRY(allocate_from(trials, 0, error));
    if (trials->level == FILLED_LEVEL)
        TRY(fill_buffers(trials, error));
    if (!is_checked)
        return TENON_OK;
    TRY(start_turn(trials, contest->reference, error));
    TRY(samples_expect_result(trials->rig, &trials->samples, sampled(trials, contest->result),
                              error));
    return release_from(trials, contest->buffer_count, error);
}

static tenon_status take_turn(Trials *trials, const Candidate *candidate, const Finding *finding,
                              tenon_error *error) {
    TRY(start_turn(trials, candidate, error));
    if (trials->is_timed)
        TRY(time_turn(trials, &finding->trial->microseconds, error));
    return trials->level >= CHECKED_LEVEL ? check_turn(trials, finding, error) : TENON_OK;
}

tenon_status trials_try(Trials *trials, const Candidate *candidate, tenon_trial *trial,
                        char *detail, size_t detail_size, tenon_error *error) {
    Finding finding = {trial, detail, detail_size};
    tenon_error failure;
    trial->fate = TENON_FATE_SLOWER;
    if (take_turn(trials, candidate, &finding, &failure) != TENON_OK)
        find(&finding,
             failure.status == TENON_OUT_OF_MEMORY ? TENON_FATE_NOT_TRIED : TENON_FATE_FAILED, "%s",
             failure.message);
    TRY(release_from(trials, trials->contest->buffer_count, error));
    // What a candidate did before it failed is mended too.
    if (trial->fate == TENON_FATE_FAILED)
        TRY(check_redzones(trials, &finding, error));
    if (trial->fate == TENON_FATE_SLOWER &&
        (trials->best_microseconds == 0 || trial->microseconds < trials->best_microseconds))
        trials->best_microseconds = trial->microseconds;
    return TENON_OK;
}

void trials_end(Trials *trials) {
    tenon_error ignored; // whoever uses the device next will be told
    release_from(trials, 0, &ignored);
    samples_release(&trials->samples);
}
