// The reader of manifests. No library is loaded.

#include "runtime/manifest.h"

#include <limits.h>
#include <stdio.h>

#include "fuzz/fuzz.h"

static void search_scratch_folder(void *state) {
    Search *search = state;
    search_folders(search, scratch_folder(), "fuzzing");
    const Manifest *manifest = search->manifests.at;
    insist(search->manifests.count == 1 && manifest->name, "a manifest is lost, or has no name");
    insist(manifest->problem ? manifest->remedy : manifest->library, "a manifest is incomplete");
}

void fuzz(const char *bytes, size_t size) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/input.plugin", scratch_folder());
    write_bytes(path, bytes, size);
    Arena arena = {0};
    tenon_error error;
    insist(arena_guard(&arena, search_scratch_folder, &(Search){&arena}, &error) == TENON_OK,
           error.message);
    arena_release(&arena);
}
