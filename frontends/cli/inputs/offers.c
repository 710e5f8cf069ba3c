// Opens the input files, tells their formats from their contents, and lists their arrays.

#include "cli/inputs/offers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// From protocol 2, a pickle starts with its number.
static bool starts_like_pickle(Bytes bytes) {
    return bytes.size >= 2 && bytes.data[0] == '\x80' && bytes.data[1] >= 2 && bytes.data[1] <= 5;
}

static bool is_named_like_pickle(const char *path) {
    return ends_with(path, ".pkl") || ends_with(path, ".pickle") || ends_with(path, ".pt") ||
           ends_with(path, ".pth") || ends_with(path, ".joblib");
}

// The format has no magic: only a length below 2^32, which may start as a pickle does, and JSON.
static bool starts_like_safetensors(Bytes bytes) {
    return bytes.size > SAFETENSORS_LENGTH_BYTES && memcmp(bytes.data + 4, "\0\0\0\0{", 5) == 0;
}

static bool is_lfs_pointer(Bytes bytes) {
    enum { MOST_BYTES = 1024 };
    static const char line[] = "\noid sha256:";
    return bytes.size < MOST_BYTES && memmem(bytes.data, bytes.size, line, sizeof line - 1);
}

static Format tell_format(Bytes bytes, const char *path) {
    if (bytes.size == 0)
        fail(EXIT_BAD_INPUT, "%s is cut short at byte 0: it is empty", path);
    if (starts_like_safetensors(bytes))
        return FORMAT_SAFETENSORS;
    if (is_npy(bytes))
        return FORMAT_NPY;
    if (is_npz(bytes))
        return FORMAT_NPZ;
    if (is_lfs_pointer(bytes))
        fail(EXIT_BAD_INPUT, "%s is only a Git LFS pointer; `git lfs pull` fetches the file", path);
    if (starts_like_pickle(bytes) || is_named_like_pickle(path))
        fail(EXIT_BAD_INPUT, "%s " HOLDS_A_PICKLE, path);
    if (ends_with(path, ".safetensors"))
        return FORMAT_SAFETENSORS; // so that its reader says what is wrong with it
    fail(EXIT_BAD_INPUT,
         "%s does not start, at byte 0, as a .npy, .npz or safetensors file does; save it with "
         "numpy.save, numpy.savez or safetensors",
         path);
}

// A file whose own name has a '=' comes first.
static void split_operand(const char *operand, InputFile *file) {
    const char *equals = strchr(operand, '=');
    bool has_scope = equals && equals > operand && access(operand, F_OK) != 0 &&
                     (access(equals + 1, F_OK) == 0 || strcmp(equals + 1, "-") == 0);
    file->path = has_scope ? equals + 1 : operand;
    file->scope = has_scope ? format_text("%.*s", (int)(equals - operand), operand) : NULL;
}

// Returns how many members it has.
static size_t open_file(const char *operand, InputFile *file) {
    split_operand(operand, file);
    file->mapping = map_file(file->path);
    Bytes bytes = file->mapping->bytes;
    file->format = tell_format(bytes, file->path);
    if (file->format == FORMAT_NPY)
        return 1;
    if (file->format == FORMAT_NPZ) {
        file->npz = open_npz(bytes, file->path);
        return npz_member_count(file->npz);
    }
    tenon_error error;
    require(safetensors_parse(bytes.data, bytes.size, file->path, &file->tensors, &error), &error);
    return file->tensors.count;
}

// The N of arr_N, which may be in a folder of its archive, or -1.
static long number_of(const char *name) {
    const char *slash = strrchr(name, '/');
    const char *base = slash ? slash + 1 : name;
    const char *digits = starts_with(base, "arr_") ? base + strlen("arr_") : "";
    return *digits && !digits[strspn(digits, "0123456789")] ? strtol(digits, NULL, 10) : -1;
}

static void add_offer(Offers *offers, const InputFile *file, size_t index) {
    if (file->format == FORMAT_NPY) {
        offers->at[offers->count++] =
            (Offer){.file = file, .number = -1, .origin = format_text("%s", file->path)};
        return;
    }
    char *name = file->format == FORMAT_NPZ ? npz_member_name(file->npz, index)
                                            : format_text("%s", file->tensors.at[index].name);
    if (!name)
        return;
    Offer offer = {file, index, name, number_of(name), format_text("%s in %s", name, file->path)};
    if (offer.number >= 0) {
        free(name);
        offer.name = NULL;
    }
    offers->at[offers->count++] = offer;
}

static int by_number(const void *left, const void *right) {
    const Offer *a = left;
    const Offer *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void put_in_order(Offer *members, size_t count) {
    qsort(members, count, sizeof *members, by_number);
    long expected = 0;
    for (const Offer *member = members; member < members + count; member++)
        if (member->number >= 0 && member->number != expected++)
            fail(EXIT_BAD_INPUT, "%s has arr_%ld where arr_%ld was expected", member->file->path,
                 member->number, expected - 1);
}

Offers list_offers(const char *const *operands, int count) {
    Offers offers = {.files = allocate(count, sizeof(InputFile)), .file_count = count};
    size_t *members = allocate(count, sizeof *members);
    size_t total = 0;
    for (int i = 0; i < count; i++)
        total += members[i] = open_file(operands[i], &offers.files[i]);
    offers.at = allocate(total, sizeof(Offer));
    for (int i = 0; i < count; i++) {
        size_t first = offers.count;
        for (size_t index = 0; index < members[i]; index++)
            add_offer(&offers, &offers.files[i], index);
        put_in_order(offers.at + first, offers.count - first);
    }
    free(members);
    return offers;
}

Array read_offer(const Offer *offer) {
    const InputFile *file = offer->file;
    if (file->format == FORMAT_NPY)
        return read_npy(file->mapping, offer->origin);
    if (file->format == FORMAT_NPZ)
        return read_npz_member(file->npz, offer->index, offer->origin);
    return read_safetensor(file->mapping, &file->tensors.at[offer->index], offer->origin);
}

bool offer_is_pickle(const Offer *offer) {
    return offer->file->format == FORMAT_NPZ &&
           npz_member_is_of_objects(offer->file->npz, offer->index);
}

void release_offers(Offers *offers) {
    for (size_t i = 0; i < offers->count; i++) {
        free(offers->at[i].name);
        free(offers->at[i].origin);
    }
    for (int i = 0; i < offers->file_count; i++) {
        InputFile *file = &offers->files[i];
        if (file->npz)
            close_npz(file->npz);
        safetensors_release(&file->tensors);
        release_mapping(file->mapping);
        free(file->scope);
    }
    free(offers->at);
    free(offers->files);
    *offers = (Offers){0};
}
