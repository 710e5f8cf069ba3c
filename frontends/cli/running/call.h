// The buffers of one run, with everything donated that the program can use.

#ifndef TENON_CLI_CALL_H
#define TENON_CLI_CALL_H

#include "cli/running/compiled.h"

typedef struct Call {
    tenon_call call;
    tenon_buffer **inputs;
    Mapping **wrapped; // for each input, the file that it is used from in place, or NULL
    bool *donate;
} Call;

Call create_call(const Compiled *compiled);
// Puts on the device the inputs that are not there. The arrays may be released afterwards.
void fill_inputs(Call *call, const Compiled *compiled, const Arrays *inputs);
// Releases the results and the donated inputs, ready for another run.
void reset_call(Call *call);
void release_call(Call *call);

#endif
