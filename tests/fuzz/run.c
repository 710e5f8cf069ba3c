// Compiles and runs whatever verifies, on wild inputs.
//
// A sanitizer sees neither machine code nor the borders between temporaries. So every array, and
// the arena, ends at a page that cannot be touched; and a second run, on other rubbish in the arena
// and the results, must give the same bits.

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/table.h"
#include "fuzz/fuzz.h"
#include "support/harness.h"
#include "support/host.h"
#include "support/random.h"

// What is larger is only compiled.
enum { MAX_BYTES = 1 << 20, MAX_WORK = 1 << 17, MAX_ARRAYS = 64 };
enum { MAX_REPLANNED_STEPS = 200, LOOP_MICROSECONDS = 50 * 1000 };

static const Setting settings[] = {
    {"interp", .reference = true},
    {"cpu", .threads = 1},
    {"cpu", "interpreted", .threads = 1, .no_folding = true},
    {"cpu", "portable", .exact = true, .threads = 2},
    {"cramped:0"},
    {"cramped:1"},
    {"spartan:1"},                             // for the expansions
    {"cpu", .threads = 1, .recomputes = true}, // and narrows f64
};

typedef struct Fenced {
    char *pages, *data;
    size_t mapped, bytes;
    tenon_buffer *buffer;
} Fenced;

static Fenced fence_in(tenon_device *device, Shape shape, size_t alignment) {
    size_t page = (size_t)getpagesize();
    Fenced array = {.bytes = tenon_shape_bytes(shape)};
    size_t open = align_up(array.bytes, page);
    array.mapped = open + 2 * page;
    array.pages = mmap(NULL, array.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    insist(mprotect(array.pages + page, open, PROT_READ | PROT_WRITE) == 0, "no pages");
    array.data = array.pages + page + open - align_up(array.bytes, alignment);
    tenon_error error;
    must(tenon_buffer_wrap(device, shape, array.data, &array.buffer, &error), &error);
    return array;
}

// Integers may be indices: some are near the bounds, and some anywhere.
static void fill(const Fenced *array, Random *random) {
    tenon_type type = tenon_type_of_part(tenon_buffer_shape(array->buffer).type);
    for (size_t at = 0; at < array->bytes; at += type_bytes(type)) {
        if (type != TENON_PRED && one_in(random, 4))
            element_set_bits(type, array->data + at, random_bits(random));
        else
            tenon_element_set(type, array->data + at, (double)between(random, -3, 9));
    }
}

static tenon_stop stop;

static void stop_loops(int number) {
    tenon_stop_runs(&stop);
}

static void stop_after(int microseconds) {
    stop = (tenon_stop){0};
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = stop_loops}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

typedef struct Trial {
    tenon_executable *executable;
    uint64_t seed;
    bool may_vary;
    int input_count, count;
    Fenced arrays[MAX_ARRAYS], arena; // the inputs, and then the results
} Trial;

// A hash of the results, or 0 if the run did not end.
static uint64_t run_on(const Trial *trial, int rubbish) {
    tenon_buffer *buffers[MAX_ARRAYS];
    Random random = {trial->seed};
    for (int i = 0; i < trial->count; i++) {
        buffers[i] = trial->arrays[i].buffer;
        if (i < trial->input_count)
            fill(&trial->arrays[i], &random);
        else
            memset(trial->arrays[i].data, rubbish, trial->arrays[i].bytes);
    }
    memset(trial->arena.data, rubbish, trial->arena.bytes);
    Host host;
    host_start(&host, false);
    tenon_call call = {sizeof call,
                       trial->input_count,
                       buffers,
                       trial->count - trial->input_count,
                       buffers + trial->input_count,
                       .arena = trial->arena.buffer,
                       .callbacks = &host.callbacks,
                       .stop = &stop};
    tenon_error error;
    stop_after(LOOP_MICROSECONDS);
    if (!is_accepted(tenon_run(trial->executable, &call, &error), &error))
        return 0;
    uint64_t hash = host.digest;
    for (int i = trial->input_count; i < trial->count; i++)
        hash = hash_bytes(hash, trial->arrays[i].data, trial->arrays[i].bytes);
    return hash | 1;
}

static Shape shape_at(const tenon_program *program, int index) {
    const tenon_port *port = tenon_program_parameter(program, index);
    int result = index - tenon_program_parameter_count(program);
    return (port ? port : tenon_program_result(program, result))->shape;
}

static bool is_small(const tenon_program *program, const tenon_plan *plan, int count) {
    double bytes = (double)plan->arena_bytes;
    double work = 0;
    for (int i = 0; i < count; i++)
        bytes += (double)tenon_shape_bytes(shape_at(program, i));
    for (int i = 0; i < plan->step_count; i++)
        work += plan->steps[i]->operations;
    return count <= MAX_ARRAYS && bytes <= MAX_BYTES && work <= MAX_WORK;
}

static void release_fenced(const Fenced *array) {
    tenon_buffer_release(array->buffer);
    munmap(array->pages, array->mapped);
}

static void run_twice(tenon_program *program, tenon_device *device, Trial *trial) {
    const tenon_plan *plan = tenon_executable_plan(trial->executable);
    trial->input_count = tenon_program_parameter_count(program);
    trial->count = trial->input_count + tenon_program_result_count(program);
    if (!is_small(program, plan, trial->count))
        return;
    for (int i = 0; i < trial->count; i++) {
        Shape shape = shape_at(program, i);
        trial->arrays[i] = fence_in(device, shape, type_bytes(shape.type));
    }
    int64_t arena_bytes = (int64_t)plan->arena_bytes;
    trial->arena = fence_in(device, (Shape){TENON_U8, 1, &arena_bytes}, TENON_ARENA_ALIGNMENT);
    uint64_t first = run_on(trial, 0);
    uint64_t second = first && !trial->may_vary ? run_on(trial, 0xa7) : 0;
    insist(!second || first == second, "the results depend on what memory held before");
    release_fenced(&trial->arena);
    for (int i = 0; i < trial->count; i++)
        release_fenced(&trial->arrays[i]);
}

// Returns the number of steps, or 0 if the program is refused.
static int compile_and_run(tenon_program *program, const Setting *setting,
                           const tenon_options *options, Trial trial) {
    tenon_device *device = device_for(setting);
    tenon_error error;
    if (!is_accepted(tenon_compile(device, program, options, &trial.executable, &error), &error))
        return 0;
    run_twice(program, device, &trial);
    int steps = tenon_executable_plan(trial.executable)->step_count;
    tenon_executable_release(trial.executable);
    return steps;
}

static void try_setting(tenon_program *program, const Setting *setting, Trial trial) {
    tenon_options options = options_for(setting);
    options.narrow_f64 = setting->recomputes;
    int steps = compile_and_run(program, setting, &options, trial);
    // Meeting a limit on memory may take a hundred plans.
    if (!setting->recomputes || steps == 0 || steps > MAX_REPLANNED_STEPS)
        return;
    options.narrow_f64 = false;
    options.memory_limit = least_memory(program, setting);
    compile_and_run(program, setting, &options, trial);
}

// Each program meets one setting, which its bytes choose, unless EVERY_SETTING is defined.
void fuzz(const char *bytes, size_t size) {
    tenon_program *program = read_if_short(bytes, size);
    Trial trial = {.seed = hash_bytes(0, bytes, size), .may_vary = memmem(bytes, size, "rng", 3)};
    for (int i = 0; program && i < COUNT_OF(settings); i++)
        if (EVERY_SETTING || i == (int)(trial.seed % COUNT_OF(settings)))
            try_setting(program, &settings[i], trial);
    tenon_program_release(program);
}
