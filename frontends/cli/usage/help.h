// What --help prints for a subcommand.

#ifndef TENON_CLI_USAGE_HELP_H
#define TENON_CLI_USAGE_HELP_H

#include "cli/usage/arguments.h"

void print_help(const Command *command);

#endif
