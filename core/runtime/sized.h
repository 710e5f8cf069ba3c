// Structs that start with their `size`, from callers built against any version of tenon.h.

#ifndef TENON_RUNTIME_SIZED_H
#define TENON_RUNTIME_SIZED_H

#include "tenon/tenon.h"

// Copies the struct into one of this version, with zeros for the members that it lacks.
// `last_required` is the member that was last in the first release.
#define TAKE_SIZED(Type, last_required, given, ours, error)                                      \
    take_sized(#Type, offsetof(Type, last_required) + sizeof(void *), given, ours, sizeof(Type), \
               error)

tenon_status take_sized(const char *name, size_t least_size, const void *given, void *ours,
                        size_t our_size, tenon_error *error);

#endif
