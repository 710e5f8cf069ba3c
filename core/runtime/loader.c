// Loading a plugin's library, and agreeing on the ABI with it.

#include "runtime/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"

static const tenon_host host = {sizeof host, TENON_ABI_VERSION, tenon_element_get,
                                tenon_element_set};

static const char *missing_function(const tenon_plugin *table) {
#define NEED(function)    \
    if (!table->function) \
    return #function
    NEED(count_devices);
    NEED(open_device);
    NEED(close_device);
    NEED(allocate);
    NEED(release);
    NEED(upload);
    NEED(download);
    NEED(copy);
    NEED(supports);
    NEED(compile);
    NEED(release_kernel);
    NEED(launch);
    if (!table->borrow_stream)
        return NULL;
    NEED(return_stream);
    NEED(create_fence);
    NEED(release_fence);
    NEED(record);
    NEED(wait);
#undef NEED
    return NULL;
}

static tenon_status negotiate(Library *library, tenon_error *error) {
    const tenon_plugin *(*entry)(const tenon_host *);
    void *symbol = dlsym(library->handle, "tenon_plugin_entry");
    if (!symbol)
        return error_set(error, TENON_DEVICE_FAILED,
                         "its library does not export tenon_plugin_entry");
    memcpy(&entry, &symbol, sizeof entry);
    const tenon_plugin *table = entry(&host);
    if (!table)
        return error_set(error, TENON_DEVICE_FAILED,
                         "it needs a newer ABI than this Tenon's version %d", TENON_ABI_VERSION);
    memcpy(&library->table, table, MIN(table->size, sizeof *table));
    uint32_t version = library->table.abi_version;
    if (version < 1 || version > TENON_ABI_VERSION)
        return error_set(error, TENON_DEVICE_FAILED,
                         "it answered with ABI version %u, and this Tenon has version %d", version,
                         TENON_ABI_VERSION);
    const char *missing = missing_function(&library->table);
    return missing ? error_set(error, TENON_DEVICE_FAILED, "it lacks the required function '%s'",
                               missing)
                   : TENON_OK;
}

tenon_status library_load(const char *path, Library *library, tenon_error *error) {
    *library = (Library){.handle = dlopen(path, RTLD_NOW | RTLD_LOCAL)};
    if (!library->handle)
        return error_set(error, TENON_DEVICE_FAILED, "its library cannot be loaded: %s", dlerror());
    tenon_status status = negotiate(library, error);
    if (status != TENON_OK)
        library_unload(library);
    return status;
}

void library_unload(Library *library) {
    if (library->handle)
        dlclose(library->handle);
    *library = (Library){0};
}

static char own_path[PATH_MAX];

// At load, because the path that we were loaded by may be relative to the working directory.
__attribute__((constructor)) static void find_own_path(void) {
    Dl_info info;
    if (!dladdr(&host, &info) || !realpath(info.dli_fname, own_path))
        own_path[0] = '\0';
}

bool library_own_folder(char *folder, size_t size) {
    const char *slash = strrchr(own_path, '/');
    return slash &&
           (size_t)snprintf(folder, size, "%.*s", (int)(slash - own_path), own_path) < size;
}
