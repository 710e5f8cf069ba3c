// NumPy's .npz format: a zip archive of .npy files.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

#include "arrays.h"

// All that there is of an archive with no members, which libzip would not write. Every archive
// ends with such a record, and perhaps a comment.
static const char empty_archive[22] = "PK\5\6";
enum { SIGNATURE_BYTES = 4, MAX_COMMENT_BYTES = 65535, MAX_DEFLATE_RATIO = 1032 };

// ---- Reading -----------------------------------------------------------------------------------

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

// So that a damaged size is not taken for a lack of memory.
static bool size_is_possible(const Npz *npz, const zip_stat_t *member) {
    if (member->comp_method == ZIP_CM_STORE)
        return member->size <= npz->size;
    if (member->comp_method == ZIP_CM_DEFLATE)
        return member->size / MAX_DEFLATE_RATIO <= npz->size;
    return member->size < INT64_MAX;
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

// ---- Writing -----------------------------------------------------------------------------------

static bool add_member(zip_t *archive, int number, const Array *array) {
    Bytes header = npy_header(shape_of(array));
    size_t size = tenon_shape_bytes(shape_of(array));
    char *file = memcpy(allocate(header.size + size, 1), header.data, header.size);
    memcpy(file + header.size, array->data, size);
    free(header.data);
    char name[32];
    snprintf(name, sizeof name, "arr_%d.npy", number);
    zip_source_t *source = zip_source_buffer(archive, file, header.size + size, true);
    zip_int64_t index = source ? zip_file_add(archive, name, source, 0) : -1;
    return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0;
}

Bytes encode_npz(const Arrays *arrays) {
    if (arrays->count == 0) {
        size_t size = sizeof empty_archive;
        return (Bytes){memcpy(allocate(size, 1), empty_archive, size), size};
    }
    zip_source_t *source = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_TRUNCATE, NULL) : NULL;
    bool is_sound = archive;
    if (is_sound)
        zip_source_keep(source);
    for (int i = 0; is_sound && i < arrays->count; i++)
        is_sound = add_member(archive, i, &arrays->at[i]);
    zip_stat_t whole;
    if (!is_sound || zip_close(archive) != 0 || zip_source_stat(source, &whole) != 0 ||
        zip_source_open(source) != 0)
        fail(EXIT_FAILED, "there is no memory to make an .npz");
    Bytes bytes = {allocate(whole.size, 1), whole.size};
    if (zip_source_read(source, bytes.data, bytes.size) != (zip_int64_t)bytes.size)
        fail(EXIT_FAILED, "cannot make an .npz: %s", zip_error_strerror(zip_source_error(source)));
    zip_source_close(source);
    zip_source_free(source);
    return bytes;
}

void write_npz(const char *path, const Arrays *arrays) {
    Bytes bytes = encode_npz(arrays);
    write_whole_file(path, &bytes, 1);
    free(bytes.data);
}
