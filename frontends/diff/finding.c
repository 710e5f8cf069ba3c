// Writes the reproducer of a fault.

#include "diff/finding.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/arrays.h"
#include "diff/side.h"

#define DEFAULT_FOLDER "tenon-diff"

void release_finding(Finding *finding) {
    if (finding->program)
        release_list(finding->inputs, tenon_program_parameter_count(finding->program));
    tenon_program_release(finding->program);
    json_decref(finding->facts);
    *finding = (Finding){0};
}

// Unless one is named, a folder that is new, so that no earlier reproducer is lost.
static char *make_folder(const char *named) {
    char *folder =
        format_text("%s%s", named && *named == '-' ? "./" : "", named ? named : DEFAULT_FOLDER);
    bool is_made = mkdir(folder, 0777) == 0;
    for (int number = 2; !is_made && !named && errno == EEXIST; number++) {
        free(folder);
        folder = format_text(DEFAULT_FOLDER "-%d", number);
        is_made = mkdir(folder, 0777) == 0;
    }
    if (is_made || errno == EEXIST) {
        char *inside = format_text("%s/.", folder);
        is_made = access(inside, W_OK) == 0;
        free(inside);
    }
    if (is_made)
        return folder;
    print_warning("cannot write the reproducer in %s: %s", folder, strerror(errno));
    free(folder);
    return NULL;
}

static void write_text(void *path, const char *title, const char *text) {
    write_whole_file(path, &(Bytes){(char *)text, strlen(text)}, 1);
}

static void write_inputs(const char *path, const Finding *finding) {
    int count = tenon_program_parameter_count(finding->program);
    Arrays arrays = {allocate(count, sizeof(Array)), count};
    for (int i = 0; i < count; i++) {
        tenon_shape shape = tenon_program_parameter(finding->program, i)->shape;
        arrays.at[i] = create_array(shape);
        memcpy(arrays.at[i].data, finding->inputs[i]->data, tenon_shape_bytes(shape));
    }
    write_npz(path, &arrays);
    release_arrays(&arrays);
}

// After a space, and quoted unless a shell would take it as it is.
static void put_word(FILE *to, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:";
    if (*word && !word[strspn(word, plain)]) {
        fprintf(to, " %s", word);
        return;
    }
    fputs(" '", to);
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\''", to);
        else
            fputc(*word, to);
    }
    fputc('\'', to);
}

static void put_device(FILE *to, const json_t *facts, const tenon_options *options) {
    const char *device = json_string_value(json_object_get(facts, "device"));
    if (device && strcmp(device, REFERENCE_NAME) != 0) {
        fputs(" --device", to);
        put_word(to, device);
    } else {
        fputs(" --reference", to);
    }
    if (options->threads > 0)
        fprintf(to, " --threads %d", options->threads);
    if (options->autotune_level >= 0)
        fprintf(to, " --autotune-level %d", options->autotune_level);
    if (options->exact)
        fputs(" --exact", to);
    if (options->deterministic)
        fputs(" --deterministic", to);
}

json_t *write_reproducer(const Finding *finding, const Arguments *arguments) {
    char *folder = make_folder(arguments->reproducer);
    if (!folder)
        return json_null();
    char *program = format_text("%s/program.hlo", folder);
    char *inputs = format_text("%s/inputs.npz", folder);
    tenon_error error;
    require(tenon_program_print(finding->program, write_text, program, &error), &error);
    write_inputs(inputs, finding);

    Bytes command = {0};
    FILE *to = open_memstream(&command.data, &command.size);
    if (!to)
        fail(EXIT_FAILED, "out of memory");
    fputs("tenon diff", to);
    put_word(to, program);
    put_word(to, inputs);
    put_device(to, finding->facts, &arguments->options);
    if (fclose(to) != 0)
        fail(EXIT_FAILED, "out of memory");
    json_t *facts = json_pack("{s:o, s:o, s:o}", "program", json_text(program), "inputs",
                              json_text(inputs), "command", json_text(command.data));
    free(command.data);
    free(inputs);
    free(program);
    free(folder);
    return facts;
}
