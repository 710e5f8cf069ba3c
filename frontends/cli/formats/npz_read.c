// Reads .npz files, a member at a time.

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/formats/npz.h"

enum { SIGNATURE_BYTES = 4, MAX_COMMENT_BYTES = 65535, MAX_DEFLATE_RATIO = 1032 };

struct Npz {
    zip_t *archive;
    zip_source_t *source; // the archive's own
    const char *path;
    size_t size;
};

bool is_npz(Bytes bytes) {
    return bytes.size >= SIGNATURE_BYTES &&
           (memcmp(bytes.data, "PK\3\4", SIGNATURE_BYTES) == 0 ||
            memcmp(bytes.data, empty_archive, SIGNATURE_BYTES) == 0);
}

static _Noreturn void fail_to_open(Bytes bytes, const char *path, zip_error_t *error) {
    for (size_t back = sizeof empty_archive;
         back <= bytes.size && back <= sizeof empty_archive + MAX_COMMENT_BYTES; back++)
        if (memcmp(bytes.data + bytes.size - back, empty_archive, SIGNATURE_BYTES) == 0)
            fail(EXIT_BAD_INPUT, "%s is damaged in or before its last record, at byte %zu: %s",
                 path, bytes.size - back, zip_error_strerror(error));
    fail(EXIT_BAD_INPUT,
         "%s is cut short at byte %zu: it lacks the list of members that ends a zip", path,
         bytes.size);
}

static const char *stored_name(const Npz *npz, size_t index) {
    const char *name = zip_get_name(npz->archive, index, 0);
    if (!name)
        fail(EXIT_BAD_INPUT, "%s is damaged: %s", npz->path, zip_strerror(npz->archive));
    return name;
}

Npz *open_npz(Bytes bytes, const char *path) {
    zip_error_t error;
    zip_error_init(&error);
    Npz *npz = allocate(1, sizeof *npz);
    *npz = (Npz){.path = path, .size = bytes.size};
    npz->source = zip_source_buffer_create(bytes.data, bytes.size, 0, &error);
    npz->archive = npz->source ? zip_open_from_source(npz->source, ZIP_RDONLY, &error) : NULL;
    if (!npz->archive)
        fail_to_open(bytes, path, &error);
    zip_error_fini(&error);
    if (zip_name_locate(npz->archive, "data.pkl", ZIP_FL_NODIR) >= 0) // as torch.save writes
        fail(EXIT_BAD_INPUT, "%s " HOLDS_A_PICKLE, path);
    return npz;
}

void close_npz(Npz *npz) {
    zip_discard(npz->archive);
    free(npz);
}

size_t npz_member_count(const Npz *npz) {
    return (size_t)zip_get_num_entries(npz->archive, 0);
}

// Folders, and what macOS adds when it makes an archive.
static bool is_clutter(const char *name) {
    return ends_with(name, "/") || ends_with(name, ".DS_Store") || starts_with(name, "__MACOSX/") ||
           strstr(name, "/._");
}

char *npz_member_name(const Npz *npz, size_t index) {
    const char *name = stored_name(npz, index);
    if (is_clutter(name))
        return NULL;
    size_t length = strlen(name) - (ends_with(name, ".npy") ? strlen(".npy") : 0);
    return format_text("%.*s", (int)length, name);
}

bool npz_member_is_of_objects(const Npz *npz, size_t index) {
    char start[64];
    zip_file_t *file = zip_fopen_index(npz->archive, index, 0);
    zip_int64_t size = file ? zip_fread(file, start, sizeof start) : 0;
    if (file)
        zip_fclose(file);
    return size > 0 && is_npy_of_objects((Bytes){start, (size_t)size});
}

// libzip gives no offsets, but its place in the source is where it noticed the damage.
static _Noreturn void fail_to_read(const Npz *npz, const char *origin, zip_error_t *error) {
    int code = zip_error_code_zip(error);
    if (code == ZIP_ER_NOPASSWD || code == ZIP_ER_COMPNOTSUPP || code == ZIP_ER_ENCRNOTSUPP)
        fail(EXIT_BAD_INPUT, "cannot read %s: %s", origin, zip_error_strerror(error));
    fail(EXIT_BAD_INPUT, "%s is damaged, at or before byte %" PRId64 " of the archive: %s", origin,
         (int64_t)zip_source_tell(npz->source),
         code == ZIP_ER_OK ? "its size is not the one listed" : zip_error_strerror(error));
}

static uint64_t count_unpacked_bytes(const Npz *npz, size_t index) {
    zip_file_t *file = zip_fopen_index(npz->archive, index, 0);
    if (!file)
        return 0;
    char piece[1 << 14];
    uint64_t count = 0;
    zip_int64_t size;
    while ((size = zip_fread(file, piece, sizeof piece)) > 0)
        count += (uint64_t)size;
    zip_fclose(file);
    return count;
}

// So that a damaged size is not taken for a lack of memory. Other methods than deflate, such as
// bzip2, can truly pass its ratio, and are then unpacked twice.
static bool size_is_possible(const Npz *npz, const zip_stat_t *member) {
    if (member->comp_method == ZIP_CM_STORE)
        return member->size <= npz->size;
    return member->size / MAX_DEFLATE_RATIO <= npz->size ||
           member->size == count_unpacked_bytes(npz, member->index);
}

Array read_npz_member(const Npz *npz, size_t index, const char *origin) {
    zip_stat_t member;
    zip_file_t *file = zip_fopen_index(npz->archive, index, 0);
    if (!file || zip_stat_index(npz->archive, index, 0, &member) != 0)
        fail_to_read(npz, origin, zip_get_error(npz->archive));
    if (!size_is_possible(npz, &member))
        fail(EXIT_BAD_INPUT,
             "%s is damaged: it is listed with %" PRIu64 " bytes, but the archive ends at byte %zu",
             origin, (uint64_t)member.size, npz->size);
    Bytes bytes = {allocate(member.size + 1, 1), member.size};
    // Asking for more than there is makes libzip reach the end, where it checks the CRC.
    if (zip_fread(file, bytes.data, bytes.size + 1) != (zip_int64_t)bytes.size ||
        zip_fread(file, bytes.data + bytes.size, 1) != 0)
        fail_to_read(npz, origin, zip_file_get_error(file));
    zip_fclose(file);
    Mapping *contents = adopt_bytes(bytes);
    Array array = read_npy(contents, origin);
    release_mapping(contents);
    return array;
}
