// The buffers of one run.

#include "cli/running/call.h"

#include <stdlib.h>

Call create_call(const Compiled *compiled) {
    int inputs = tenon_program_parameter_count(compiled->program);
    int results = tenon_program_result_count(compiled->program);
    Call call = {.inputs = allocate(inputs, sizeof(tenon_buffer *)),
                 .wrapped = allocate(inputs, sizeof(Mapping *)),
                 .donate = allocate(inputs, sizeof(bool))};
    for (int i = 0; i < inputs; i++)
        call.donate[i] = tenon_program_parameter(compiled->program, i)->donation != TENON_KEPT;
    call.call = (tenon_call){sizeof call.call,
                             inputs,
                             call.inputs,
                             results,
                             allocate(results, sizeof(tenon_buffer *)),
                             .donate = call.donate};
    return call;
}

// A donated input is written to, so it is always a copy.
static bool can_stay_in_file(const Array *array, bool is_donated) {
    return !is_donated && array->mapping && !array->mapping->is_on_heap &&
           (uintptr_t)array->data % array->element_bytes == 0;
}

static void fill_input(Call *call, int index, tenon_device *device, const Array *array) {
    tenon_buffer **buffer = &call->inputs[index];
    tenon_error error;
    tenon_status status = TENON_UNSUPPORTED;
    if (can_stay_in_file(array, call->donate[index]))
        status = tenon_buffer_wrap(device, shape_of(array), array->data, buffer, &error);
    if (status == TENON_OK)
        call->wrapped[index] = retain_mapping(array->mapping);
    else if (status == TENON_UNSUPPORTED)
        status = tenon_buffer_create(device, shape_of(array), array->data, buffer, &error);
    require(status, &error);
}

void fill_inputs(Call *call, const Compiled *compiled, const Arrays *inputs) {
    for (int i = 0; i < inputs->count; i++)
        if (!call->inputs[i])
            fill_input(call, i, compiled->device, &inputs->at[i]);
}

static void release_buffer(tenon_buffer **buffer) {
    tenon_buffer_release(*buffer);
    *buffer = NULL;
}

void reset_call(Call *call) {
    for (int i = 0; i < call->call.input_count; i++)
        if (call->donate[i])
            release_buffer(&call->inputs[i]);
    for (int i = 0; i < call->call.result_count; i++)
        release_buffer(&call->call.results[i]);
}

void release_call(Call *call) {
    reset_call(call);
    for (int i = 0; i < call->call.input_count; i++) {
        release_buffer(&call->inputs[i]);
        if (call->wrapped[i])
            release_mapping(call->wrapped[i]);
    }
    free(call->inputs);
    free(call->wrapped);
    free(call->donate);
    free(call->call.results);
}
