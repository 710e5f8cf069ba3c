// What the fuzz targets share.

#include "fuzz/fuzz.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "ir/size.h"

enum { MAX_COMPILED_ARRAYS = 20000, MAX_COMPILED_FFT = 1 << 16 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    fuzz((const char *)bytes, size);
    return 0;
}

void report_find(const char *what) {
    fprintf(stderr, "find: %s\n", what);
    abort();
}

bool is_accepted(tenon_status status, const tenon_error *error) {
    if (status == TENON_OK)
        return true;
    insist(status != TENON_INTERNAL, error->message);
    insist(error->status == status && *error->message, "a failure is not described");
    return false;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

static void remove_scratch_folder(void) {
    enum { OPEN_FOLDERS = 4 };
    nftw(scratch_folder(), remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void) {
    static char *folder;
    if (folder)
        return folder;
    const char *temporary = getenv("TMPDIR");
    insist(asprintf(&folder, "%s/tenon-fuzz-XXXXXX", temporary ? temporary : "/tmp") > 0 &&
               mkdtemp(folder) && atexit(remove_scratch_folder) == 0,
           "there is no scratch folder");
    return folder;
}

void write_bytes(const char *path, const char *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    insist(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, path);
}

tenon_program *read_with_sizes(const char *bytes, size_t size) {
    static const int64_t sizes[] = {4, 12, 1, 6, 0, 2, INT32_MAX, 16};
    tenon_program *program;
    tenon_error error;
    if (!is_accepted(tenon_program_read(bytes, size, "input", &program, &error), &error))
        return NULL;
    int count = tenon_program_parameter_count(program);
    tenon_shape *shapes = calloc(count + 1, sizeof *shapes);
    int64_t(*dims)[TENON_MAX_RANK] = calloc(count + 1, sizeof *dims);
    for (int i = 0; i < count; i++) {
        tenon_shape open = tenon_program_parameter(program, i)->shape;
        for (int axis = 0; axis < open.rank; axis++)
            dims[i][axis] = open.dims[axis] == TENON_UNKNOWN_SIZE
                                ? sizes[size % (sizeof sizes / sizeof *sizes)]
                                : open.dims[axis];
        shapes[i] = (tenon_shape){open.type, open.rank, dims[i]};
    }
    tenon_program *sized;
    is_accepted(tenon_program_specialize(program, shapes, count, &sized, &error), &error);
    tenon_program_release(program);
    free(shapes);
    free(dims);
    return sized;
}

typedef struct Census {
    Arena arena;
    const tenon_program *program;
    Size size;
} Census;

static void take_census(void *state) {
    Census *census = state;
    census->size =
        require_modest_size(&census->arena, tenon_program_graph(census->program), "input");
}

static bool has_long_transform(const tenon_graph *graph) {
    for (int i = 0; i < graph->node_count; i++) {
        const tenon_node *node = graph->nodes[i];
        for (int k = 0; node->op == TENON_OP_FFT && k < node->fft->lengths.count; k++)
            if (node->fft->lengths.at[k] > MAX_COMPILED_FFT)
                return true;
        for (int k = 0; k < node->body_count; k++)
            if (has_long_transform(node->bodies[k]))
                return true;
    }
    return false;
}

static bool is_short(const tenon_program *program) {
    Census census = {.program = program};
    tenon_error error;
    insist(arena_guard(&census.arena, take_census, &census, &error) == TENON_OK, error.message);
    arena_release(&census.arena);
    return census.size.arrays <= MAX_COMPILED_ARRAYS &&
           !has_long_transform(tenon_program_graph(program));
}

tenon_program *read_if_short(const char *bytes, size_t size) {
    tenon_program *program = read_with_sizes(bytes, size);
    if (!program || is_short(program))
        return program;
    tenon_program_release(program);
    return NULL;
}
