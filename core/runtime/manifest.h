// Manifests: the `key = value` files that say which plugins there are (docs/plugins.md).

#ifndef TENON_RUNTIME_MANIFEST_H
#define TENON_RUNTIME_MANIFEST_H

#include "base/arena.h"

typedef struct Manifest {
    const char *path;
    const char *name;
    const char *library;
    const char *problem; // NULL if it is sound
    int priority;        // the highest is the default device
    int fallback;        // above 0 if it runs what others decline; the highest is tried first
    bool reference;
} Manifest;

typedef VECTOR(Manifest) Manifests;

// Adds a folder's manifests. A folder that does not exist adds none, and a file that cannot be
// understood adds one with a problem.
void find_manifests_in(Arena *arena, const char *folder, Manifests *manifests);

// The same for each folder of a list separated by colons.
void find_manifests(Arena *arena, const char *folders, Manifests *manifests);

#endif
