// The cache on disk: its format, and writes that do not end well.

#include <criterion/criterion.h>
#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sdk/disk_cache.h"

static char folder[] = "/tmp/tenon-test-XXXXXX";
static const tenon_options options = {sizeof options, .cache_folder = folder};
static Warnings warnings;
static const DiskCache cache = {&options, ".", &warnings};

static void make_folder(void) {
    cr_assert_not_null(mkdtemp(folder));
}

// Returns how many files there were.
static int empty_folder(void) {
    DIR *files = opendir(folder);
    int count = 0;
    for (const struct dirent *entry; files && (entry = readdir(files));)
        count += unlinkat(dirfd(files), entry->d_name, 0) == 0;
    if (files)
        closedir(files);
    return count;
}

static void remove_folder(void) {
    empty_folder();
    rmdir(folder);
    warnings_release(&warnings);
}

TestSuite(cache, .init = make_folder, .fini = remove_folder);

static void expect_value(const char *wanted) {
    size_t size;
    char *value = disk_cache_read(cache, "a", &size);
    cr_assert_not_null(value);
    cr_expect_str_eq(value, wanted);
    free(value);
}

// The hashes are FNV-1a's, of "a" and of "foobar".
Test(cache, an_entry_of_the_first_release_is_read) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/af63dc4c8601ec8c", folder);
    FILE *file = fopen(path, "w");
    cr_assert_not_null(file);
    fputs("tenon-cache 1 1 6 85944171f73967e8\nafoobar", file);
    fclose(file);
    expect_value("foobar");
}

// A process of its own writes more than it may. It exits with the number of its warnings.
static int write_too_much(void (*at_the_limit)(int)) {
    enum { MOST_BYTES = 1000 };
    static const char value[10 * MOST_BYTES];
    disk_cache_write(cache, "a", "old", 3);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, at_the_limit);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){MOST_BYTES, MOST_BYTES});
        disk_cache_write(cache, "a", value, sizeof value);
        _exit(warnings.count);
    }
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    return status;
}

Test(cache, a_full_disk_gives_a_warning_and_leaves_the_old_entry) {
    int status = write_too_much(SIG_IGN);
    cr_expect(WIFEXITED(status) && WEXITSTATUS(status) == 1);
    expect_value("old");
    cr_expect_eq(empty_folder(), 1);
}

static void die(int number) {
    raise(SIGKILL);
}

Test(cache, a_kill_leaves_the_old_entry) {
    int status = write_too_much(die);
    cr_expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    expect_value("old");
}
