// Manifests and the loader. What is broken is skipped, with its reason kept.

#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

#include "support/harness.h"

static tenon_runtime *runtime;
static tenon_error error;

static const tenon_plugin_report *load_manifest(const char *contents) {
    char folder[] = "/tmp/tenon-test-XXXXXX";
    char path[64];
    cr_assert_not_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/mine.plugin", folder);
    FILE *file = fopen(path, "w");
    fputs(contents, file);
    fclose(file);
    tenon_runtime_release(runtime);
    setenv("TENON_PLUGIN_PATH", folder, true);
    must(tenon_runtime_create(BUILT_PLUGINS, &runtime, &error), &error);
    unlink(path);
    rmdir(folder);
    const tenon_plugin_report *report;
    for (int i = 0; (report = tenon_runtime_plugin(runtime, i)); i++)
        if (strstr(report->manifest, "/mine.plugin"))
            return report;
    abort();
}

static void expect_skipped(const char *manifest, const char *reason) {
    const char *problem = load_manifest(manifest)->problem;
    cr_expect(problem && strstr(problem, reason), "found: %s", problem);
    tenon_device *device;
    must(tenon_device_open(runtime, NULL, &device, &error), &error);
    cr_expect_str_eq(tenon_device_name(device), "cpu:0");
}

#define MANIFEST_FOR(library) \
    "name = mine\npriority = 99\nlibrary = " TEST_PLUGINS "/lib" library ".so\n"

Test(plugins, broken_libraries) {
    expect_skipped(MANIFEST_FOR("absent"), "libabsent.so: cannot open shared object file");
    expect_skipped(MANIFEST_FOR("no_entry"), "does not export tenon_plugin_entry");
    expect_skipped(MANIFEST_FOR("too_new"), "needs a newer ABI than this Tenon's version 1");
    expect_skipped(MANIFEST_FOR("wrong_version"), "ABI version 77, and this Tenon has version 1");
    expect_skipped(MANIFEST_FOR("missing_function"), "lacks the required function 'download'");
    expect_skipped(MANIFEST_FOR("no_driver"), "libdriver.so.1 is not installed");
}

Test(plugins, broken_manifests) {
    expect_skipped("", "its manifest has no 'name'");
    expect_skipped("name = mine", "its manifest has no 'library'");
    expect_skipped("name = mine\n\nlibrary libmine.so",
                   "line 3 of its manifest: expected 'key = value'");
    expect_skipped("priority = high", "line 1 of its manifest: expected a whole number");
    expect_skipped("name = a:b", "expected a name of letters");
    expect_skipped("format = 2", "it has format 2, and this Tenon reads format 1");
    expect_skipped("name = cpu\nlibrary = other.so\npriority = 99", "its name is taken by");
}

Test(plugins, a_manifest_as_people_save_it) {
    const tenon_plugin_report *report =
        load_manifest("\xef\xbb\xbf# mine\r\n\r\n  Name\t=\tmine  # short\r\npriority\xc2\xa0= "
                      "5\r\nlater_key = 1\r\n"
                      "library = \"" TEST_PLUGINS "/libopaque.so\"");
    cr_expect_null(report->problem, "found: %s", report->problem);
    cr_expect_str_eq(report->name, "mine");
    cr_expect_eq(report->device_count, 2);
    int place = 0;
    while (tenon_runtime_plugin(runtime, place) != report)
        place++;
    cr_expect_str_eq(tenon_runtime_plugin(runtime, place - 1)->name, "cpu");
}

Test(plugins, a_device_asked_for_by_name_never_becomes_another) {
    load_manifest(MANIFEST_FOR("no_driver"));
    tenon_device *device;
    cr_expect_eq(tenon_device_open(runtime, "mine", &device, &error), TENON_DEVICE_FAILED);
    cr_expect_str_eq(error.message,
                     "cannot open the device mine:0: libdriver.so.1 is not installed");
    cr_expect_eq(tenon_device_open(runtime, "tpu", &device, &error), TENON_NOT_FOUND);
    cr_expect(strstr(error.message, "there is no device 'tpu'; the plugins are: mine, ") &&
              strstr(error.message, "cpu, interp"));
    cr_expect_eq(tenon_device_open(runtime, "cpu:1", &device, &error), TENON_NOT_FOUND);
    cr_expect_eq(tenon_device_open(runtime, "cpu:x", &device, &error), TENON_INVALID);
    cr_expect_null(device);
}

Test(plugins, the_working_directory_is_not_searched) {
    cr_assert_eq(chdir(TEST_PLUGINS), 0);
    must(tenon_runtime_create(":", &runtime, &error), &error);
    cr_expect_null(tenon_runtime_plugin(runtime, 0));
}
