// Manifests: the `key = value` files that say which plugins there are (docs/plugins.md).

#ifndef TENON_RUNTIME_MANIFEST_H
#define TENON_RUNTIME_MANIFEST_H

#include "base/arena.h"

typedef struct Manifest {
    const char *path;
    const char *name;
    const char *library;
    const char *problem; // NULL if it is sound
    const char *remedy;
    int priority; // the highest is the default device
    int fallback; // above 0 if it runs what others decline; the highest is tried first
    bool reference;
} Manifest;

typedef VECTOR(Manifest) Manifests;
typedef VECTOR(tenon_folder_report) Folders;

typedef struct Search {
    Arena *arena;
    Folders folders;
    Manifests manifests;
} Search;

// Adds a folder and its manifests. One that cannot be read or understood is added with a problem.
void search_folder(Search *search, const char *folder, const char *origin);

// The same for each folder of a list separated by colons.
void search_folders(Search *search, const char *folders, const char *origin);

#endif
