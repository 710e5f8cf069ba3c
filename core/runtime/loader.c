// Loading a plugin's library, and agreeing on the ABI with it.

#include "runtime/loader.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
    if (!table->borrow_stream && !table->begin_recording)
        return NULL;
    NEED(borrow_stream);
    NEED(return_stream);
    NEED(create_fence);
    NEED(release_fence);
    NEED(record);
    NEED(wait);
    NEED(drain);
    if (!table->begin_recording)
        return NULL;
    NEED(end_recording);
    NEED(replay);
    NEED(release_recording);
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

// dlopen maps what the headers promise without looking, and the process dies if it is not there.
// Whatever else is wrong with the file is left for dlopen to describe.
static bool is_cut_short(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat status;
    Elf64_Ehdr header;
    bool is_elf =
        fstat(file, &status) == 0 && pread(file, &header, sizeof header, 0) == sizeof header &&
        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64;
    bool is_short = false;
    for (size_t i = 0; is_elf && !is_short && i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        is_short = pread(file, &segment, sizeof segment,
                         (off_t)(header.e_phoff + i * sizeof segment)) != sizeof segment ||
                   segment.p_offset + segment.p_filesz > (uint64_t)status.st_size;
    }
    close(file);
    return is_short;
}

tenon_status library_load(const char *path, Library *library, tenon_error *error) {
    *library = (Library){0};
    if (is_cut_short(path))
        return error_set(error, TENON_DEVICE_FAILED, "its library is cut short: %s", path);
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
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
