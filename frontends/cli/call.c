// The buffers of one run.

#include "call.h"

#include <stdlib.h>

Call create_call(const Compiled *compiled) {
    int inputs = tenon_program_parameter_count(compiled->program);
    int results = tenon_program_result_count(compiled->program);
    Call call = {.inputs = allocate(inputs, sizeof(tenon_buffer *)),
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

void fill_inputs(Call *call, const Compiled *compiled, const Arrays *inputs) {
    tenon_error error;
    for (int i = 0; i < inputs->count; i++)
        if (!call->inputs[i])
            require(tenon_buffer_create(compiled->device, shape_of(&inputs->at[i]),
                                        inputs->at[i].data, &call->inputs[i], &error),
                    &error);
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
    for (int i = 0; i < call->call.input_count; i++)
        release_buffer(&call->inputs[i]);
    free(call->inputs);
    free(call->donate);
    free(call->call.results);
}
