// An array's elements, as nested lists.

#ifndef TENON_CLI_COMMANDS_VALUES_H
#define TENON_CLI_COMMANDS_VALUES_H

#include "cli/base/json.h"

void print_values(tenon_shape shape, const char *data);
json_t *json_values(tenon_shape shape, const char *data);

#endif
