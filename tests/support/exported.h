// A jax.export file with a symbolic shape, for the platforms cuda and cpu. It takes s32[b, 2]:
//     def f(x): return x.reshape(-1)[1:]

#ifndef TENON_TESTS_EXPORTED_H
#define TENON_TESTS_EXPORTED_H

#include <stddef.h>

// The caller frees the bytes.
char *symbolic_export(size_t *out_size);

#endif
