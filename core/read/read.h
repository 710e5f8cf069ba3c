// The readers: a program's bytes to a verified module, whatever its format.

#ifndef TENON_READ_READ_H
#define TENON_READ_READ_H

#include "ir/ir.h"

// The module lives in the arena and keeps nothing of `bytes`. `file` names them in messages.
const Module *read_module(Arena *arena, const char *file, const char *bytes, size_t size);

#endif
