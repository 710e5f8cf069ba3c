// Finding and reading manifests.

#include "runtime/manifest.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"

enum { MANIFEST_FORMAT = 1, MAX_MANIFEST_BYTES = 16 << 10 };

static const char suffix[] = ".plugin";

static char *trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    char *end = text + strlen(text);
    while (end > text && (isspace((unsigned char)end[-1]) || end[-1] == '\x1a'))
        *--end = '\0';
    return text;
}

// A value may be quoted, and may have a comment after it.
static char *bare_value(char *text) {
    text = trim(text);
    char *closing = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
    if (closing) {
        *closing = '\0';
        return text + 1;
    }
    for (char *at = text; *at; at++) {
        if (*at == '#' && (at == text || isspace((unsigned char)at[-1]))) {
            *at = '\0';
            break;
        }
    }
    return trim(text);
}

static const char *read_number(const char *value, int *out) {
    char *end;
    long number = strtol(value, &end, 10);
    *out = (int)number;
    return end == value || *end || number != *out ? "expected a whole number" : NULL;
}

static const char *read_format(Arena *arena, const char *value) {
    int format;
    const char *problem = read_number(value, &format);
    if (problem || format == MANIFEST_FORMAT)
        return problem;
    return arena_format(arena, "it has format %d, and this Tenon reads format %d", format,
                        MANIFEST_FORMAT);
}

static const char *read_name(Manifest *manifest, const char *value) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    if (!*value || value[strspn(value, allowed)])
        return "expected a name of letters, digits, '_' and '-'";
    manifest->name = value;
    return NULL;
}

// A relative path starts at the manifest's folder.
static const char *resolve_library(Arena *arena, const char *manifest_path, const char *library) {
    int folder = (int)(strrchr(manifest_path, '/') - manifest_path);
    return *library == '/' ? library
                           : arena_format(arena, "%.*s/%s", folder, manifest_path, library);
}

// Keys that are not known are passed over, so that later versions can add some.
static const char *read_setting(Arena *arena, Manifest *manifest, const char *key,
                                const char *value) {
    if (strcasecmp(key, "format") == 0)
        return read_format(arena, value);
    if (strcasecmp(key, "name") == 0)
        return read_name(manifest, value);
    if (strcasecmp(key, "priority") == 0)
        return read_number(value, &manifest->priority);
    if (strcasecmp(key, "fallback") == 0)
        return read_number(value, &manifest->fallback);
    if (strcasecmp(key, "library") == 0 && *value)
        manifest->library = resolve_library(arena, manifest->path, value);
    if (strcasecmp(key, "reference") != 0)
        return NULL;
    manifest->reference = strcasecmp(value, "true") == 0;
    return manifest->reference || strcasecmp(value, "false") == 0 ? NULL : "expected true or false";
}

static const char *read_lines(Arena *arena, Manifest *manifest, char *text) {
    // No-break spaces come with text that was copied from a web page.
    for (char *space = text; (space = strstr(space, "\xc2\xa0"));)
        space[0] = space[1] = ' ';
    for (int number = 1; *text; number++) {
        char *line = text;
        char *end = text + strcspn(text, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        line = trim(line);
        if (!*line || *line == '#' || *line == ';')
            continue;
        char *equals = strchr(line, '=');
        if (equals)
            *equals = '\0';
        const char *problem =
            equals ? read_setting(arena, manifest, trim(line), bare_value(equals + 1))
                   : "expected 'key = value'";
        if (problem)
            return arena_format(arena, "line %d of its manifest: %s", number, problem);
    }
    if (!manifest->name)
        return "its manifest has no 'name'";
    return manifest->library ? NULL : "its manifest has no 'library'";
}

static const char *read_contents(Arena *arena, Manifest *manifest) {
    struct stat status;
    if (stat(manifest->path, &status) == 0 &&
        (!S_ISREG(status.st_mode) || status.st_size > MAX_MANIFEST_BYTES))
        return "its manifest is not a small, plain file";
    char *bytes = arena_allocate(arena, MAX_MANIFEST_BYTES, 1);
    FILE *file = fopen(manifest->path, "rbe");
    if (!file)
        return arena_format(arena, "its manifest cannot be read: %s", strerror(errno));
    size_t size = fread(bytes, 1, MAX_MANIFEST_BYTES, file);
    fclose(file);
    const char *text = bytes;
    text_from_utf16(arena, &text, &size);
    size_t mark = byte_order_mark_length(text, size);
    return read_lines(arena, manifest, arena_string(arena, text + mark, size - mark));
}

static Manifest read_manifest(Arena *arena, const char *path) {
    Manifest manifest = {.path = path};
    manifest.problem = read_contents(arena, &manifest);
    if (manifest.problem)
        manifest.remedy = "mend or remove the manifest; the least that one has is the lines "
                          "'name = NAME' and 'library = PATH'";
    if (!manifest.name) {
        const char *file = strrchr(path, '/') + 1;
        manifest.name = arena_string(arena, file, strlen(file) - strlen(suffix));
    }
    return manifest;
}

static int is_manifest(const struct dirent *entry) {
    size_t length = strlen(entry->d_name);
    return entry->d_name[0] != '.' && length > strlen(suffix) &&
           strcmp(entry->d_name + length - strlen(suffix), suffix) == 0;
}

enum { MAX_FILES = 256 };

// `count` is what scandir returned, and `cause` its errno.
static tenon_folder_report report_folder(Arena *arena, const char *folder, const char *origin,
                                         int count, int cause) {
    tenon_folder_report report = {folder, origin, .manifest_count = count < 0 ? 0 : count};
    if (count <= 0) {
        report.problem = count < 0 ? arena_format(arena, "it cannot be read: %s", strerror(cause))
                                   : "it has no file named *.plugin";
        report.remedy = "manifests belong in this folder; a plugin's project leaves its own in "
                        "plugins.d of its build folder";
    } else if (count > MAX_FILES) {
        report.problem = arena_format(arena, "only its first %d manifests are read", MAX_FILES);
        report.remedy = "move the others to another folder";
    }
    return report;
}

// The names are copied out first, since the arena may fail and jump past a free.
void search_folder(Search *search, const char *folder, const char *origin) {
    Arena *arena = search->arena;
    char(*names)[NAME_MAX + 1] = arena_allocate(arena, MAX_FILES, sizeof *names);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_manifest, alphasort);
    int cause = errno;
    for (int i = 0; i < count; i++) {
        if (i < MAX_FILES)
            snprintf(names[i], sizeof *names, "%s", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    PUSH(arena, search->folders, report_folder(arena, folder, origin, count, cause));
    for (int i = 0; i < count && i < MAX_FILES; i++)
        PUSH(arena, search->manifests,
             read_manifest(arena, arena_format(arena, "%s/%s", folder, names[i])));
}

// An empty entry is not the working directory. Others are made absolute, since a plugin is loaded
// later, when that directory may have changed.
void search_folders(Search *search, const char *folders, const char *origin) {
    while (folders && *folders) {
        size_t length = strcspn(folders, ":");
        const char *folder = arena_string(search->arena, folders, length);
        char absolute[PATH_MAX];
        if (realpath(folder, absolute))
            folder = arena_string(search->arena, absolute, strlen(absolute));
        if (length > 0)
            search_folder(search, folder, origin);
        folders += length + (folders[length] == ':');
    }
}
