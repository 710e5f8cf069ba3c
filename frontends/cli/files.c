// Reading whole files, and writing them all or not at all.

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

Bytes read_whole_file(const char *path) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!file)
        fail(EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    struct stat status;
    size_t capacity = fstat(fileno(file), &status) == 0 && status.st_size > 0
                          ? (size_t)status.st_size + 1
                          : 1 << 16;
    Bytes bytes = {0};
    for (;; capacity *= 2) {
        char *larger = realloc(bytes.data, capacity);
        if (!larger)
            fail(EXIT_FAILED, "%s does not fit in memory", path);
        bytes.data = larger;
        bytes.size += fread(bytes.data + bytes.size, 1, capacity - bytes.size, file);
        if (bytes.size < capacity)
            break;
    }
    if (ferror(file))
        fail(EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    fclose(file);
    return bytes;
}

void check_writable(const char *path) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        fail(EXIT_BAD_INPUT, "cannot write %s: %s", path, strerror(EISDIR));
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    if (access(exists ? path : dirname(folder), W_OK) != 0)
        fail(EXIT_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
}

static bool write_pieces(int file, const Bytes *pieces, int count) {
    for (int i = 0; i < count; i++) {
        for (size_t done = 0; done < pieces[i].size;) {
            ssize_t written = write(file, pieces[i].data + done, pieces[i].size - done);
            if (written < 0 && errno != EINTR)
                return false;
            done += written > 0 ? written : 0;
        }
    }
    return true;
}

static mode_t usual_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

// Through a new file beside the old one, which then takes its name. Returns 0 or an errno.
static int replace_file(const char *path, mode_t mode, const Bytes *pieces, int count) {
    char folder[PATH_MAX];
    char temporary[PATH_MAX + 32];
    snprintf(folder, sizeof folder, "%s", path);
    snprintf(temporary, sizeof temporary, "%s/.tenon-XXXXXX", dirname(folder));
    int file = mkstemp(temporary);
    if (file < 0)
        return errno;
    int problem = write_pieces(file, pieces, count) && fchmod(file, mode) == 0 && fsync(file) == 0
                      ? 0
                      : errno;
    if (close(file) != 0 && !problem)
        problem = errno;
    if (!problem && rename(temporary, path) != 0)
        problem = errno;
    if (problem)
        unlink(temporary);
    return problem;
}

void write_whole_file(const char *path, const Bytes *pieces, int count) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) { // a pipe or a device, which must not be replaced
        int file = open(path, O_WRONLY);
        if (file < 0 || !write_pieces(file, pieces, count) || close(file) != 0)
            fail(EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
        return;
    }
    // An interrupt waits until the new file is either in place or gone.
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &saved);
    char target[PATH_MAX]; // of a symbolic link, which is kept
    int problem = replace_file(realpath(path, target) ? target : path,
                               exists ? status.st_mode & 07777 : usual_mode(), pieces, count);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (problem)
        fail(EXIT_FAILED, "cannot write %s: %s", path, strerror(problem));
}
