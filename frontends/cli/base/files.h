// Reading whole files.

#ifndef TENON_CLI_BASE_FILES_H
#define TENON_CLI_BASE_FILES_H

#include "cli/base/memory.h"

// "-" is standard input. The caller frees the bytes.
Bytes read_whole_file(const char *path);

#endif
