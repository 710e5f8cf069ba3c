// The candidates that a device tried while tuning.

#ifndef TENON_CLI_COMMANDS_TUNINGS_H
#define TENON_CLI_COMMANDS_TUNINGS_H

#include "cli/base/json.h"

json_t *json_tunings(const tenon_plan *plan);
void print_tunings(const tenon_plan *plan);

#endif
