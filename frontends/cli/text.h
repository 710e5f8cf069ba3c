// Small things to do with strings.

#ifndef TENON_CLI_TEXT_H
#define TENON_CLI_TEXT_H

#include <stdbool.h>

bool starts_with(const char *text, const char *start);
bool ends_with(const char *text, const char *end);
// One line on standard error.
void print_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
