// The cpu plugin's machine code: the same bits as its interpreter, and no writable code.

#include <criterion/criterion.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "ir/formula.h"
#include "ir/print.h"
#include "support/harness.h"
#include "support/random.h"

static const Setting native = {"cpu"}, interpreted = {"cpu", "interpreted"};

// ---- Chains of elementwise operations, on any bits and of mixed types --------------------------

enum { CHAIN_LENGTH = 24, PARAMETERS = 3, RESULTS = 4 };

typedef struct Chain {
    Arena arena;
    Random random;
    Builder builder;
    Value *values[PARAMETERS + CHAIN_LENGTH];
    int count;
    const char *text;
} Chain;

static tenon_type any_type(Chain *chain) {
    static const tenon_type types[] = {TENON_PRED, TENON_S8,  TENON_U8,  TENON_S16, TENON_U16,
                                       TENON_S32,  TENON_U32, TENON_S64, TENON_U64, TENON_BF16,
                                       TENON_F16,  TENON_F32, TENON_F32, TENON_F64};
    return ONE_OF(&chain->random, types);
}

static Value *operand_like(Chain *chain, Value *like) {
    if (one_in(&chain->random, 4))
        return number(&chain->builder, like, (double)between(&chain->random, 0, 5));
    Value *other = chain->values[between(&chain->random, 0, chain->count - 1)];
    return build_convert(&chain->builder, other, like->shape.type);
}

// The sign of a NaN is anybody's choice, so nothing here lets it show.
static Value *next_link(Chain *chain) {
    static const tenon_op ops[] = {
        TENON_OP_ABS,           TENON_OP_NEGATE,       TENON_OP_NOT,      TENON_OP_FLOOR,
        TENON_OP_ROUND_AWAY,    TENON_OP_SQRT,         TENON_OP_EXP,      TENON_OP_TANH,
        TENON_OP_ADD,           TENON_OP_SUBTRACT,     TENON_OP_MULTIPLY, TENON_OP_MAXIMUM,
        TENON_OP_MINIMUM,       TENON_OP_AND,          TENON_OP_XOR,      TENON_OP_SHIFT_LEFT,
        TENON_OP_SHIFT_RIGHT,   TENON_OP_SHIFT_SIGNED, TENON_OP_FMA,      TENON_OP_SIGN,
        TENON_OP_MULTIPLY_HIGH, TENON_OP_DIVIDE,       TENON_OP_SELECT,   TENON_OP_COMPARE};
    Builder *b = &chain->builder;
    Value *x = chain->values[between(&chain->random, MAX(chain->count - 3, 0), chain->count - 1)];
    tenon_op op = ONE_OF(&chain->random, ops);
    const tenon_op_info *info = tenon_op_describe(op);
    bool is_libmvec = (op == TENON_OP_EXP || op == TENON_OP_TANH) && x->shape.type == TENON_F64;
    if (is_libmvec || !(info->kinds & tenon_type_describe(x->shape.type)->kind))
        return build_convert(b, x, any_type(chain));
    Value *operands[] = {x, operand_like(chain, x), operand_like(chain, x)};
    if (op != TENON_OP_SELECT && op != TENON_OP_COMPARE)
        return build_op(b, op, x->shape, NULL, info->operand_count, operands);
    Value *test = build_compare(b, (tenon_direction)between(&chain->random, TENON_EQ, TENON_GE), x,
                                operands[1]);
    Value *other = chain->values[between(&chain->random, 0, chain->count - 1)];
    return op == TENON_OP_COMPARE ? test : build_select(b, test, other, operand_like(chain, other));
}

static void write_chain(void *state) {
    Chain *chain = state;
    Arena *arena = &chain->arena;
    chain->builder = builder_start(arena, "chain");
    int64_t length = one_in(&chain->random, 4) ? between(&chain->random, 1, 3)
                                               : between(&chain->random, 17, 300);
    for (; chain->count < PARAMETERS; chain->count++)
        chain->values[chain->count] =
            build_parameter(&chain->builder, shape_of(any_type(chain), INTS(arena, length)));
    for (int64_t left = between(&chain->random, RESULTS, CHAIN_LENGTH); left > 0; left--) {
        Value *link = next_link(chain);
        chain->values[chain->count++] = link;
    }
    Graph *graph = builder_finish(&chain->builder, chain->values + chain->count - RESULTS, RESULTS);
    tenon_port ports[RESULTS];
    for (int i = 0; i < RESULTS; i++)
        ports[i] = (tenon_port){"x", .alias = -1};
    chain->text = print_module(arena, &(Module){"chain", graph, ports, ports});
}

static void fill_inputs(Random *random, const tenon_program *program, Data inputs) {
    for (int i = 0; i < inputs.count; i++) {
        Shape shape = tenon_program_parameter(program, i)->shape;
        size_t bytes = type_bytes(shape.type);
        for (size_t at = 0; at < tenon_shape_bytes(shape); at++)
            inputs.arrays[i][at] =
                (char)between(random, 0, shape.type == TENON_PRED ? 1 : UINT8_MAX);
        for (size_t at = 0; at < tenon_shape_bytes(shape); at += bytes)
            if (one_in(random, 2))
                tenon_element_set(shape.type, inputs.arrays[i] + at,
                                  (double)between(random, -40, 40) / 4);
    }
}

// Either side may flush a subnormal.
static bool count_as_equal(tenon_type type, double a, double b) {
    double least_normal = type == TENON_F64 ? 0x1p-1022 : 0x1p-126;
    return (isnan(a) && isnan(b)) || (a != b && fmax(fabs(a), fabs(b)) < least_normal);
}

static void expect_same_bits(const Chain *chain, const tenon_program *program, Data found,
                             Data wanted) {
    for (int i = 0; i < found.count; i++) {
        Shape shape = tenon_program_result(program, i)->shape;
        size_t bytes = type_bytes(shape.type);
        for (size_t at = 0; at < tenon_shape_bytes(shape); at += bytes) {
            const char *a = found.arrays[i] + at, *b = wanted.arrays[i] + at;
            if (memcmp(a, b, bytes) != 0 &&
                !count_as_equal(shape.type, tenon_element_get(shape.type, a),
                                tenon_element_get(shape.type, b)))
                cr_assert_fail("result %d has %s, not %s, in\n%s", i,
                               tenon_element_label(shape.type, a).text,
                               tenon_element_label(shape.type, b).text, chain->text);
        }
    }
}

Test(machine_code, gives_the_interpreters_bits) {
    for (uint64_t seed = 0; seed < 3000; seed++) {
        Chain chain = {.random = {seed}};
        tenon_error error;
        must(arena_guard(&chain.arena, write_chain, &chain, &error), &error);
        tenon_program *program = read_text(chain.text);
        Data inputs = data_for(program, false), found, wanted;
        fill_inputs(&chain.random, program, inputs);
        must(run_program(program, &native, inputs, 0, &found, &error), &error);
        must(run_program(program, &interpreted, inputs, 0, &wanted, &error), &error);
        expect_same_bits(&chain, program, found, wanted);
        data_release(&inputs);
        data_release(&found);
        data_release(&wanted);
        tenon_program_release(program);
        arena_release(&chain.arena);
    }
}

// ---- Pages -------------------------------------------------------------------------------------

static const char squaring[] = "ENTRY e { a = s32[3] parameter(0) r = s32[3] multiply(a, a) }";

static bool writes_code(void) {
    return !strstr(tenon_device_description(device_for(&native)), "interpreted");
}

// Of the mappings that are of no file.
static int count_mappings(const char *permissions) {
    FILE *maps = fopen("/proc/self/maps", "r");
    cr_assert_not_null(maps);
    int count = 0;
    for (char line[1024]; fgets(line, sizeof line, maps);)
        count += strstr(line, permissions) && !strpbrk(line, "/[");
    fclose(maps);
    return count;
}

Test(machine_code, is_never_writable_and_goes_with_its_executable) {
    if (!writes_code())
        cr_skip_test("this machine has no AVX2, or forbids code that is made at run time");
    int before = count_mappings(" r-xp "), writable = count_mappings(" rwxp ");
    tenon_executable *executable = compile_text(squaring, &native);
    cr_expect_eq(count_mappings(" r-xp "), before + 1);
    cr_expect_eq(count_mappings(" rwxp "), writable);
    tenon_executable_release(executable);
    cr_expect_eq(count_mappings(" r-xp "), before);
}

// For this test's own process, as a hardened system would for all.
static void forbid_making_code(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules}) !=
            0)
        cr_skip_test("this system has no seccomp filters");
}

Test(machine_code, gives_way_to_the_interpreter_where_it_is_forbidden) {
    forbid_making_code();
    cr_expect_not(writes_code());
    cr_expect_str_eq(run_text(squaring, "{1, -2, 3}", &native), "{1, 4, 9}");
}

Test(machine_code, gives_way_even_after_the_device_has_opened) {
    device_for(&native);
    forbid_making_code();
    cr_expect_str_eq(run_text(squaring, "{1, -2, 3}", &native), "{1, 4, 9}");
}
