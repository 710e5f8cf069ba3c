// The command and the file that repeat one case.

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/markup.h"
#include "conform/report.h"

static char *save_trial(const char *folder, const Case *test) {
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        fail(EXIT_BAD_INPUT, "cannot make the folder %s: %s", folder, strerror(errno));
    char *path = format_text("%s/%s.hlo", folder, test->name);
    *strrchr(path, '/') = '.';
    write_whole_file(path, &(Bytes){test->text, strlen(test->text)}, 1);
    return path;
}

static void put_option(FILE *command, const char *name, const char *value) {
    fprintf(command, " %s ", name);
    put_shell_word(command, value);
}

char *prepare_reproduction(const Arguments *arguments, const Identity *device, const Case *test) {
    const tenon_options *options = &arguments->options;
    Draft draft;
    FILE *command = start_draft(&draft);
    fputs("tenon conform", command);
    if (arguments->target)
        put_option(command, "--target", arguments->target);
    else
        put_option(command, "--device", device->name);
    fprintf(command, "%s%s%s%s", options->exact ? " --exact" : "",
            options->narrow_f64 ? " --narrow-f64" : "", options->reference ? " --reference" : "",
            options->deterministic ? " --deterministic" : "");
    if (options->autotune_level >= 0)
        fprintf(command, " --autotune-level %d", options->autotune_level);
    if (options->threads > 0)
        fprintf(command, " --threads %d", options->threads);
    if (test->rule || (test->path && strcmp(test->name, test->path) != 0))
        put_option(command, "--only", test->name);
    if (!test->rule) {
        char *saved = test->path ? NULL : save_trial(arguments->failures, test);
        const char *path = saved ? saved : test->path;
        fputs(*path == '-' ? " -- " : " ", command);
        put_shell_word(command, path);
        free(saved);
    }
    return end_draft(&draft).data;
}
