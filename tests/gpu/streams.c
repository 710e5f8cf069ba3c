// Runs that overlap: from several threads, at both priorities, and with no waiting between them.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/checks.h"
#include "support/samples.h"

enum { THREADS = 4, RUNS = 40, TRANSFER_BYTES = (13 << 20) + 3 };

typedef struct Caller {
    tenon_device *device;
    tenon_executable *executable;
    int number;
    tenon_status status;
    tenon_error error;
} Caller;

static const Shape row = {TENON_S32, 1, (const int64_t[]){SAMPLE_LENGTH}};

static tenon_status fill(tenon_buffer *buffer, int32_t value, tenon_error *error) {
    int32_t values[SAMPLE_LENGTH];
    for (int i = 0; i < SAMPLE_LENGTH; i++)
        values[i] = value;
    return tenon_buffer_write(buffer, values, sizeof values, error);
}

// Each run is given the last one's result, to keep or to take over, and a second input that was
// written while earlier runs may still have been reading it.
static tenon_status run_chain(const Caller *caller, tenon_buffer **buffers, tenon_error *error) {
    int32_t wanted = caller->number;
    TRY(fill(buffers[0], wanted, error));
    for (int run = 0; run < RUNS; run++) {
        TRY(fill(buffers[1], run, error));
        wanted += 6 * run;
        tenon_buffer *result = NULL;
        tenon_call call = {sizeof call,
                           2,
                           buffers,
                           1,
                           &result,
                           (bool[]){run % 5 != 0, false},
                           .priority = run % 3 == 0 ? TENON_URGENT : TENON_ORDINARY};
        tenon_event *event;
        TRY(tenon_start(caller->executable, &call, &event, error));
        tenon_event_release(event);
        tenon_buffer_release(buffers[0]);
        buffers[0] = result;
    }
    int32_t found[SAMPLE_LENGTH];
    TRY(tenon_buffer_read(buffers[0], found, sizeof found, error));
    for (int i = 0; i < SAMPLE_LENGTH; i++)
        if (found[i] != wanted)
            return error_set(error, TENON_INTERNAL, "element %d is %d, not %d", i, found[i],
                             wanted);
    return TENON_OK;
}

static void *call_repeatedly(void *state) {
    Caller *caller = state;
    tenon_buffer *buffers[2];
    for (int i = 0; i < 2; i++)
        must(tenon_buffer_create(caller->device, row, NULL, &buffers[i], &caller->error),
             &caller->error);
    caller->status = run_chain(caller, buffers, &caller->error);
    tenon_buffer_release(buffers[0]);
    tenon_buffer_release(buffers[1]);
    return NULL;
}

// It takes several turns through the pinned memory, each way.
static tenon_status check_transfer(tenon_device *device, tenon_error *error) {
    uint8_t *bytes = malloc(2 * (size_t)TRANSFER_BYTES);
    for (size_t i = 0; i < TRANSFER_BYTES; i++)
        bytes[i] = (uint8_t)(i % 251);
    tenon_buffer *buffer;
    tenon_status status = tenon_buffer_create(
        device, (Shape){TENON_U8, 1, &(int64_t){TRANSFER_BYTES}}, bytes, &buffer, error);
    if (status == TENON_OK)
        status = tenon_buffer_read(buffer, bytes + TRANSFER_BYTES, TRANSFER_BYTES, error);
    if (status == TENON_OK && memcmp(bytes, bytes + TRANSFER_BYTES, TRANSFER_BYTES) != 0)
        status = error_set(error, TENON_INTERNAL, "other bytes came back");
    tenon_buffer_release(buffer);
    free(bytes);
    return status;
}

int check_streams(const Setting *setting) {
    tenon_device *device = device_for(setting);
    tenon_executable *executable = compile_text(sample_chains, setting);
    tenon_error error;
    int failures = count_failure("a large transfer", check_transfer(device, &error), &error);
    if (tenon_executable_plan(executable)->stream_count < 2)
        failures += count_failure(
            "forks", error_set(&error, TENON_INTERNAL, "the plan has one stream"), &error);
    Caller callers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        callers[i] = (Caller){device, executable, i};
        if (pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]) != 0)
            abort();
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        failures +=
            count_failure("runs from several threads", callers[i].status, &callers[i].error);
    }
    tenon_executable_release(executable);
    return failures;
}
