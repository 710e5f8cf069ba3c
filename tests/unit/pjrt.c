// The PJRT library as a caller in C sees it: what JAX does not show, and all under the sanitizers.

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdalign.h>
#include <string.h>

#include "pjrt/abi.h"

// The ABI's numbers for its functions and for f32.
enum {
    ERROR_DESTROY = 0,
    ERROR_MESSAGE = 1,
    ERROR_CODE = 2,
    EVENT_DESTROY = 5,
    EVENT_IS_READY = 6,
    CLIENT_CREATE = 10,
    CLIENT_DESTROY = 11,
    COMPILE = 20,
    UPLOAD = 22,
    EXECUTABLE_DESTROY = 50,
    EXECUTE = 55,
    BUFFER_DESTROY = 58,
    BUFFER_DELETE = 67,
    IS_DELETED = 68,
    DOWNLOAD = 70,
    ADD_VIEW = 74,
    DROP_VIEW = 75,
    ADDRESS = 76,
    STREAM_DESTROY = 77,
    ADD_CHUNK = 78,
    TOPOLOGY_CREATE = 82,
    F32 = 11,
};

static const Api *api;
static Client *client;

static Error *try_call(int slot, void *args) {
    return ((Error * (*)(void *)) api->slots[slot])(args);
}

static void call(int slot, void *args) {
    cr_assert_null(try_call(slot, args), "function %d failed", slot);
}

static void call_on(int slot, void *object) {
    call(slot, &(ObjectArgs){.object = object});
}

static bool flag_of(int slot, void *object) {
    FlagArgs args = {.object = object};
    call(slot, &args);
    return args.answer;
}

static void expect_error(Error *error, Code code, const char *words) {
    cr_assert_not_null(error);
    IntArgs kind = {.object = error};
    StringArgs message = {.object = error};
    call(ERROR_CODE, &kind);
    call(ERROR_MESSAGE, &message);
    cr_expect_eq(kind.answer, (int)code);
    cr_expect(memmem(message.answer.bytes, message.answer.size, words, strlen(words)), "%.*s",
              (int)message.answer.size, message.answer.bytes);
    call_on(ERROR_DESTROY, error);
}

static void open_client(void) {
    void *library = dlopen(PJRT_LIBRARY, RTLD_NOW);
    cr_assert_not_null(library, "%s", dlerror());
    void *symbol = dlsym(library, "GetPjrtApi");
    const Api *(*get_api)(void);
    memcpy(&get_api, &symbol, sizeof symbol);
    api = get_api();
    Setting device = {.name = {"device", 6}, SETTING_STRING, "cpu", 3};
    CreateClientArgs args = {.options = &device, .option_count = 1};
    call(CLIENT_CREATE, &args);
    client = args.client;
}

static void close_client(void) {
    call_on(CLIENT_DESTROY, client);
}

TestSuite(pjrt, .init = open_client, .fini = close_client);

static Executable *compile(const char *text) {
    Program program = {.code = (char *)text, strlen(text), {"mlir", 4}};
    CompileArgs args = {.client = client, .program = &program};
    call(COMPILE, &args);
    return args.executable;
}

static UploadArgs upload(const float *four, Promise promise) {
    static const int64_t dims[] = {2, 2};
    UploadArgs args = {.client = client, four, F32, {dims, 2}, .promise = promise};
    call(UPLOAD, &args);
    return args;
}

// It destroys the buffer.
static void expect_elements(Buffer *buffer, const ArrayLayout *layout, const float *four) {
    float found[4];
    call(DOWNLOAD, &(DownloadArgs){.buffer = buffer, layout, found, sizeof found});
    cr_expect_arr_eq(found, four, sizeof found);
    call_on(BUFFER_DESTROY, buffer);
}

static Error *run(Executable *executable, const RunOptions *options, Buffer *input,
                  Buffer **out_result) {
    Buffer *const *inputs = &input;
    return try_call(EXECUTE,
                    &(RunArgs){.executable = executable, options, &inputs, 1, 1, &out_result});
}

static const float counting[] = {1, 2, 3, 4}, doubled[] = {2, 4, 6, 8};
static const char doubling[] =
    "func.func @main(%x: tensor<2x2xf32> {tf.aliasing_output = 0 : i32}) -> tensor<2x2xf32> {"
    "  %y = stablehlo.add %x, %x : tensor<2x2xf32>  return %y : tensor<2x2xf32> }";

Test(pjrt, every_slot_answers) {
    cr_expect_eq(api->head.size, 1144);
    for (size_t i = 0; i < sizeof api->slots / sizeof *api->slots; i++)
        cr_expect_not_null(api->slots[i]);
    expect_error(try_call(TOPOLOGY_CREATE, &(Head){0}), CODE_UNIMPLEMENTED, "does not have");
}

Test(pjrt, an_array_is_read_in_the_order_asked_for) {
    ArrayLayout by_columns = {.list = {(int64_t[]){0, 1}, 2}};
    expect_elements(upload(counting, FOR_THE_CALL).buffer, &by_columns, (float[]){1, 3, 2, 4});
}

Test(pjrt, shared_memory_is_not_written_and_is_given_back_with_the_buffer) {
    alignas(64) float memory[] = {1, 2, 3, 4};
    UploadArgs shared = upload(memory, FOR_THE_BUFFER);
    cr_expect_not(flag_of(EVENT_IS_READY, shared.done_with_data));
    Executable *executable = compile(doubling);
    Buffer *result;
    cr_assert_null(run(executable, NULL, shared.buffer, &result));
    cr_expect(flag_of(IS_DELETED, shared.buffer) && flag_of(EVENT_IS_READY, shared.done_with_data));
    cr_expect_arr_eq(memory, counting, sizeof memory);
    expect_elements(result, NULL, doubled);
    call_on(EVENT_DESTROY, shared.done_with_data);
    call_on(BUFFER_DESTROY, shared.buffer);
    call_on(EXECUTABLE_DESTROY, executable);
}

Test(pjrt, a_view_outlives_its_buffer) {
    PointerArgs view = {.object = upload(counting, FOR_THE_CALL).buffer};
    call_on(ADD_VIEW, view.object);
    call(ADDRESS, &view);
    call_on(BUFFER_DELETE, view.object);
    expect_error(try_call(ADD_VIEW, &view), CODE_INVALID_ARGUMENT, "deleted or donated");
    call_on(BUFFER_DESTROY, view.object);
    cr_expect_arr_eq(view.answer, counting, sizeof counting);
    call_on(DROP_VIEW, view.object);
}

Test(pjrt, an_input_that_the_caller_keeps_is_not_donated) {
    Executable *executable = compile(doubling);
    Buffer *input = upload(counting, FOR_THE_CALL).buffer, *result;
    cr_assert_null(
        run(executable, &(RunOptions){.kept_inputs = {(int64_t[]){0}, 1}}, input, &result));
    expect_elements(input, NULL, counting);
    expect_elements(result, NULL, doubled);
    call_on(EXECUTABLE_DESTROY, executable);
}

Test(pjrt, a_run_that_is_refused_leaves_a_donated_input) {
    Executable *executable = compile("func.func @main(%x: tensor<4xf32> {jax.buffer_donor = true}) "
                                     "-> tensor<4xf32> { return %x : tensor<4xf32> }");
    Buffer *input = upload(counting, FOR_THE_CALL).buffer, *result;
    expect_error(run(executable, NULL, input, &result), CODE_INVALID_ARGUMENT,
                 "was given f32[2,2]");
    expect_elements(input, NULL, counting);
    call_on(EXECUTABLE_DESTROY, executable);
}

// ---- Recvs -------------------------------------------------------------------------------------

typedef struct Feeder {
    int element_count;
    Stream *stream;
    pthread_t thread;
} Feeder;

static void *feed(void *state) {
    const Feeder *feeder = state;
    for (int i = 0; i < feeder->element_count; i++)
        try_call(ADD_CHUNK, &(ChunkArgs){.stream = feeder->stream,
                                         &(Chunk){(void *)&doubled[i], sizeof(float)}});
    try_call(STREAM_DESTROY, &(ObjectArgs){.object = feeder->stream});
    return NULL;
}

static void start_feeding(Stream *stream, void *context) {
    Feeder *feeder = context;
    feeder->stream = stream;
    cr_assert_eq(pthread_create(&feeder->thread, NULL, feed, feeder), 0);
}

static Error *receive(int element_count, Buffer **out_result) {
    Executable *executable =
        compile("func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {"
                "  %t = stablehlo.create_token : !stablehlo.token"
                "  %y:2 = \"stablehlo.recv\"(%t) {is_host_transfer = true,"
                "    channel_handle = #stablehlo.channel_handle<handle = 7, type = 3>}"
                "    : (!stablehlo.token) -> (tensor<2x2xf32>, !stablehlo.token)"
                "  return %y#0 : tensor<2x2xf32> }");
    Feeder feeder = {element_count};
    Channel *channel = &(Channel){7, &feeder, .recv = start_feeding};
    Buffer *input = upload(counting, FOR_THE_CALL).buffer;
    Error *error =
        run(executable, &(RunOptions){.recvs = &channel, .recv_count = 1}, input, out_result);
    pthread_join(feeder.thread, NULL);
    call_on(BUFFER_DESTROY, input);
    call_on(EXECUTABLE_DESTROY, executable);
    return error;
}

Test(pjrt, a_recv_arrives_in_chunks_from_another_thread) {
    Buffer *result;
    cr_assert_null(receive(4, &result));
    expect_elements(result, NULL, doubled);
}

Test(pjrt, a_recv_that_is_cut_short_fails) {
    Buffer *result;
    expect_error(receive(3, &result), CODE_INTERNAL, "channel 7 was sent 12 bytes of 16");
}
