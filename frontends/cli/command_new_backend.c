// tenon new-backend: writes the project in `template`, all of it or none.

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

enum { MAX_NAME = 64, FILE_COUNT = 4 };

extern const char template_source[], template_project[], template_manifest[], template_readme[];

typedef struct Project {
    const char *name, *folder;
    char *package; // the folder of this Tenon's TenonConfig.cmake
    char *paths[FILE_COUNT];
    char **made; // the folders and files so far, to be removed if a later one fails
    int made_count;
} Project;

// ---- Checks ------------------------------------------------------------------------------------

static void check_name(const char *name) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    if (!isalpha((unsigned char)*name) || name[strspn(name, allowed)] || strlen(name) > MAX_NAME)
        fail(EXIT_BAD_INPUT,
             "expected a name that starts with a letter and has at most %d letters, digits, '_' "
             "and '-', found '%s'",
             MAX_NAME, name);
}

// The folder of the plugins that came with the library, which the caller frees.
static char *own_manifests(void) {
    tenon_runtime *runtime;
    tenon_error error;
    require(tenon_runtime_create(NULL, &runtime, &error), &error);
    const tenon_folder_report *folder;
    for (int i = 0; (folder = tenon_runtime_folder(runtime, i)); i++)
        if (strcmp(folder->origin, "libtenon") == 0)
            break;
    if (!folder)
        fail(EXIT_FAILED, "cannot tell where libtenon is");
    char *path = format_text("%s", folder->path);
    tenon_runtime_release(runtime);
    return path;
}

// A new plugin would hide the one that has its name, and may need that one to fall back on.
static void check_name_is_free(const char *name, const char *manifests) {
    char *path = format_text("%s/%s.plugin", manifests, name);
    if (access(path, F_OK) == 0)
        fail(EXIT_BAD_INPUT, "the name '%s' is taken by %s", name, path);
    free(path);
}

static char *package_beside(const char *manifests) {
    int library_folder = (int)(strlen(manifests) - strlen("/tenon/plugins.d"));
    return format_text("%.*s/cmake/Tenon", library_folder, manifests);
}

// ---- Writing -----------------------------------------------------------------------------------

static _Noreturn void undo_and_fail(Project *project, const char *path) {
    int cause = errno;
    while (project->made_count > 0)
        remove(project->made[--project->made_count]);
    bool is_bad_path = cause == EEXIST || cause == ENOTDIR || cause == EACCES || cause == ENOENT ||
                       cause == EROFS || cause == ENAMETOOLONG;
    fail(is_bad_path ? EXIT_BAD_INPUT : EXIT_FAILED, "cannot create %s: %s; nothing was written",
         path, strerror(cause));
}

static void note_made(Project *project, const char *path) {
    project->made[project->made_count++] = format_text("%s", path);
}

static void make_folders(Project *project) {
    const char *folder = project->folder;
    for (int length = 1; folder[length - 1]; length++) {
        if (folder[length] && folder[length] != '/')
            continue;
        char *path = format_text("%.*s", length, folder);
        if (mkdir(path, 0777) == 0)
            note_made(project, path);
        else if (errno != EEXIST)
            undo_and_fail(project, path);
        free(path);
    }
}

// Within a quoted argument of CMake's.
static void put_escaped(FILE *file, const char *text) {
    for (; *text; text++)
        fprintf(file, "%s%c", strchr("\\\"$;", *text) ? "\\" : "", *text);
}

static bool skip_word(const char **text, const char *word) {
    bool matches = strncmp(*text, word, strlen(word)) == 0;
    *text += matches ? strlen(word) : 0;
    return matches;
}

static void write_new_file(Project *project, const char *path, const char *text) {
    FILE *file = fopen(path, "wx");
    if (!file)
        undo_and_fail(project, path);
    note_made(project, path);
    while (*text) {
        if (skip_word(&text, "@NAME@"))
            fputs(project->name, file);
        else if (skip_word(&text, "@PACKAGE@"))
            put_escaped(file, project->package);
        else
            fputc(*text++, file);
    }
    bool has_failed = ferror(file);
    if (fclose(file) != 0 || has_failed)
        undo_and_fail(project, path);
}

static void write_project(Project *project) {
    const char *folder = project->folder;
    const char *const templates[FILE_COUNT] = {template_source, template_project, template_manifest,
                                               template_readme};
    project->paths[0] = format_text("%s/plugin.c", folder);
    project->paths[1] = format_text("%s/CMakeLists.txt", folder);
    project->paths[2] = format_text("%s/%s.plugin", folder, project->name);
    project->paths[3] = format_text("%s/README.md", folder);
    project->made = allocate(strlen(folder) + FILE_COUNT, sizeof *project->made);
    // An interrupt waits until the project is either whole or gone.
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &saved);
    make_folders(project);
    for (int i = 0; i < FILE_COUNT; i++)
        write_new_file(project, project->paths[i], templates[i]);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

static void report_project(const Project *project, bool as_json) {
    if (!as_json) {
        printf("Wrote the plugin %s into %s. In that folder:\n\n"
               "    cmake -S . -B build && cmake --build build\n"
               "    TENON_PLUGIN_PATH=build/plugins.d tenon conform --device %s\n",
               project->name, printable(project->folder), project->name);
        return;
    }
    json_t *files = json_array();
    for (int i = 0; i < FILE_COUNT; i++)
        json_array_append_new(files, json_text(project->paths[i]));
    print_json(json_pack("{s:s, s:o}", "name", project->name, "files", files));
}

void command_new_backend(const Arguments *arguments) {
    if (arguments->input_count != 2 || !*arguments->inputs[1])
        fail(EXIT_BAD_INPUT, "expected a name and a folder; try `tenon new-backend --help`");
    Project project = {arguments->inputs[0], arguments->inputs[1]};
    check_name(project.name);
    char *manifests = own_manifests();
    check_name_is_free(project.name, manifests);
    project.package = package_beside(manifests);
    write_project(&project);
    report_project(&project, arguments->json);
    for (int i = 0; i < FILE_COUNT; i++)
        free(project.paths[i]);
    for (int i = 0; i < project.made_count; i++)
        free(project.made[i]);
    free((void *)project.made);
    free(project.package);
    free(manifests);
}
