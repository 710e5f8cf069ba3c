// A cache on disk, which any number of threads and processes may share.
//
// Each entry is a file, FOLDER/KIND/HASH, that appears whole or not at all. Its first line is
// "tenon-cache VERSION KEY_BYTES VALUE_BYTES CHECKSUM"; the key and the value follow. Nothing that
// goes wrong here is an error, since all can be worked out again.

#ifndef TENON_SDK_DISK_CACHE_H
#define TENON_SDK_DISK_CACHE_H

#include "sdk/warnings.h"

typedef struct DiskCache {
    const tenon_options *options; // which say where it is, and whether it is used
    const char *kind;
    Warnings *warnings;
} DiskCache;

// The value, with a zero byte after it, for the caller to free; or NULL. A damaged entry is set
// aside under another name.
char *disk_cache_read(DiskCache cache, const char *key, size_t *out_size);

// It leaves alone an entry that a later version has written.
void disk_cache_write(DiskCache cache, const char *key, const void *value, size_t size);

#endif
