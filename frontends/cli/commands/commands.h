// The subcommands. The last two have folders of their own, beside cli.

#ifndef TENON_CLI_COMMANDS_COMMANDS_H
#define TENON_CLI_COMMANDS_COMMANDS_H

#include "cli/usage/arguments.h"

extern const Command devices_command, info_command, run_command, bench_command, plan_command,
    compile_command, new_backend_command, conform_command, diff_command;

#endif
