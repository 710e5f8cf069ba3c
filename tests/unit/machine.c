// How the cpu plugin sizes itself to the machine.

#include <criterion/criterion.h>
#include <ftw.h>
#include <sched.h>
#include <sys/stat.h>

#include "cpu/machine.h"

static char root[] = "/tmp/tenon-test-XXXXXX";

static void put(const char *name, const char *contents) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    if (!contents) {
        cr_assert_eq(mkdir(path, 0700), 0);
        return;
    }
    FILE *file = fopen(path, "w");
    fputs(contents, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where) {
    return remove(path);
}

Test(machine, the_tightest_cgroup_quota_counts) {
    cr_assert_not_null(mkdtemp(root));
    put("jobs", NULL);
    put("jobs/mine", NULL);
    put("jobs/mine/cpu.max", "max 100000\n");
    cr_expect_eq(cgroup_processor_limit(root, "0::/jobs/mine\n"), 0);
    put("jobs/cpu.max", "250000 100000\n");
    put("cpu.max", "800000 100000\n");
    cr_expect_eq(cgroup_processor_limit(root, "0::/jobs/mine\n"), 3);
    cr_expect_eq(cgroup_processor_limit(root, "0::/\n"), 8);

    put("cpu", NULL);
    put("cpu/cpu.cfs_quota_us", "50000\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    cr_expect_eq(cgroup_processor_limit(root, "5:cpuset:/other\n4:cpu,cpuacct:/docker/1\n"), 1);
    cr_expect_eq(cgroup_processor_limit(root, "5:cpuset:/other\nnonsense"), 0);
    nftw(root, remove_entry, 8, FTW_DEPTH);
}

Test(machine, the_affinity_mask_counts) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    cr_expect_eq(usable_processors(), 1);
}

Test(machine, a_variable_forces_the_instruction_set) {
    const Isa *isa;
    tenon_error error;
    setenv("TENON_CPU_ISA", "portable", true);
    cr_assert_eq(choose_isa(&isa, &error), TENON_OK);
    cr_expect_str_eq(isa->name, "portable");
    setenv("TENON_CPU_ISA", "mmx", true);
    cr_expect_eq(choose_isa(&isa, &error), TENON_DEVICE_FAILED);
    cr_expect(strstr(error.message, "TENON_CPU_ISA is 'mmx', but this processor has only:"));
}
