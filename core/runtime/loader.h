// Loading a plugin's library, and agreeing on the ABI with it.

#ifndef TENON_RUNTIME_LOADER_H
#define TENON_RUNTIME_LOADER_H

#include "tenon/plugin.h"

typedef struct Library {
    void *handle;
    tenon_plugin table; // at the core's length: what an older plugin lacks is NULL
} Library;

// NULL if it loads. Otherwise the remedy, with the cause in `error`.
const char *library_load(const char *path, Library *library, tenon_error *error);
void library_unload(Library *library);

// The folder that libtenon itself was loaded from. False if that cannot be told.
bool library_own_folder(char *folder, size_t size);

#endif
