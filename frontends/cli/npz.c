// NumPy's .npz format: a zip archive of .npy files.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

#include "arrays.h"

// All that there is of an archive with no members, which libzip would not write.
static const char empty_archive[22] = "PK\5\6";

bool is_npz(Bytes bytes) {
    return bytes.size >= 4 &&
           (memcmp(bytes.data, "PK\3\4", 4) == 0 || memcmp(bytes.data, empty_archive, 4) == 0);
}

// Folders, and what macOS adds when it makes an archive.
static bool is_clutter(const char *name) {
    const char *slash = strrchr(name, '/');
    const char *base = slash ? slash + 1 : name;
    return *base == '\0' || *base == '.';
}

static Bytes read_member(zip_t *archive, const zip_stat_t *member, const char *origin) {
    zip_file_t *file = zip_fopen_index(archive, member->index, 0);
    if (!file)
        fail(EXIT_BAD_INPUT, "cannot read %s: %s", origin, zip_strerror(archive));
    Bytes bytes = {allocate(member->size + 1, 1), member->size};
    // Asking for more than there is makes libzip reach the end, where it checks the CRC.
    if (zip_fread(file, bytes.data, bytes.size + 1) != (zip_int64_t)bytes.size ||
        zip_fread(file, bytes.data + bytes.size, 1) != 0)
        fail(EXIT_BAD_INPUT, "%s is damaged: %s", origin, zip_file_strerror(file));
    zip_fclose(file);
    return bytes;
}

static char *name_of_member(const char *member) {
    const char *slash = strrchr(member, '/');
    const char *base = slash ? slash + 1 : member;
    size_t length = strlen(base);
    length -= length > 4 && strcmp(base + length - 4, ".npy") == 0 ? 4 : 0;
    return memcpy(allocate(length + 1, 1), base, length);
}

Arrays parse_npz(Bytes bytes, const char *path) {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_buffer_create(bytes.data, bytes.size, 0, &error);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!archive)
        fail(EXIT_BAD_INPUT, "%s is cut short or damaged: %s", path, zip_error_strerror(&error));
    Arrays arrays = {0};
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); i++) {
        zip_stat_t member;
        if (zip_stat_index(archive, i, 0, &member) != 0)
            fail(EXIT_BAD_INPUT, "%s is damaged: %s", path, zip_strerror(archive));
        if (is_clutter(member.name))
            continue;
        char *name = name_of_member(member.name);
        char origin[1024];
        snprintf(origin, sizeof origin, "%s in %s", name, path);
        Array array = parse_npy(read_member(archive, &member, origin), origin);
        array.name = name;
        add_array(&arrays, array);
    }
    zip_discard(archive);
    return arrays;
}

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

// In memory first, so that the file can be written all or not at all.
void write_npz(const char *path, const Arrays *arrays) {
    if (arrays->count == 0) {
        write_whole_file(path, &(Bytes){(char *)empty_archive, sizeof empty_archive}, 1);
        return;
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
        fail(EXIT_FAILED, "cannot write %s: out of memory", path);
    Bytes bytes = {allocate(whole.size, 1), whole.size};
    if (zip_source_read(source, bytes.data, bytes.size) != (zip_int64_t)bytes.size)
        fail(EXIT_FAILED, "cannot write %s: %s", path,
             zip_error_strerror(zip_source_error(source)));
    zip_source_close(source);
    zip_source_free(source);
    write_whole_file(path, &bytes, 1);
    free(bytes.data);
}
