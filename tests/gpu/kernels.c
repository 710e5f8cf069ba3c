// Programs at sizes that reach each form of generated kernel, on a small device or a large one.
// Their numbers are whole, so the results must be reference mode's to the last bit.

#include <stdio.h>
#include <string.h>

#include "gpu/checks.h"
#include "random/generator.h"

#define BODY(name, type, op)                                                             \
    name " { a = " type "[] parameter(0) b = " type "[] parameter(1) c = " type "[] " op \
         "(a, b) }\n"

static const char bodies[] =
    BODY("add", "f32", "add") BODY("iadd", "s32", "add") BODY("ladd", "s64", "add")
        BODY("bmax", "s8", "maximum") BODY("hmin", "f16", "minimum") BODY("dmax", "f64", "maximum")
    // Composing affine maps is associative, but their order matters.
    "affine { a = s32[] parameter(0) b = s32[] parameter(1) c = s32[] parameter(2) d = s32[] "
    "parameter(3)"
    " e = s32[] multiply(a, c) f = s32[] multiply(b, c) g = s32[] add(f, d) r = (s32[], s32[]) "
    "tuple(e, g) }\n"
    "less { a = f32[] parameter(0) b = f32[] parameter(1) c = s32[] parameter(2) d = s32[] "
    "parameter(3)"
    " r = pred[] compare(a, b), direction=LT }\n";

#define REDUCE(type, in, out, dims, body)                                    \
    "x = " type in " parameter(0) z = " type "[] parameter(1) r = " type out \
    " reduce(x, z), dimensions={" dims "}, to_apply=" body

#define COMPOSE(in, out, dims)                                                            \
    "a = s32" in " parameter(0) b = s32" in " parameter(1) one = s32[] constant(1)"       \
    " z = s32[] constant(0) ones = s32" in " broadcast(one), dimensions={} odd = s32" in  \
    " or(a, ones) r = (s32" out ", s32" out ") reduce(odd, b, one, z), dimensions={" dims \
    "}, to_apply=affine"

#define PREFIX(type, shape, along, body)                                         \
    "x = " type shape " parameter(0) z = " type "[] constant(0) r = " type shape \
    " reduce-prefix(x, z), dimensions={" along ", to_apply=" body

#define SORT(shape, dim)                                                                           \
    "x = f32" shape " parameter(0) i = s32" shape " iota(), iota_dimension=" dim " r = (f32" shape \
    ", s32" shape ") sort(x, i), dimensions={" dim "}, is_stable=true, to_apply=less"

#define TOP_K(in, out, k) \
    "x = f32" in " parameter(0) r = (f32" out ", s32" out ") topk(x), k=" k ", largest=true"

#define SCATTER(type, body)                                                                   \
    "t = " type "[7,33] parameter(0) i = s32[5000,1] parameter(1) u = " type                  \
    "[5000,33] parameter(2)"                                                                  \
    " r = " type "[7,33] scatter(t, i, u), update_window_dims={1}, inserted_window_dims={0}," \
    " scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=" body

#define DOT(left, right, out, dims) \
    "a = " left " parameter(0) b = " right " parameter(1) r = " out " dot(a, b), " dims
#define CONTRACT(left, right) "lhs_contracting_dims={" left "}, rhs_contracting_dims={" right "}"

#define CENTRE(rows, columns)                                                                  \
    "x = f32[" rows "," columns "] parameter(0) z = f32[] constant(0) s = f32[" rows           \
    "] reduce(x, z),"                                                                          \
    " dimensions={1}, to_apply=add b = f32[" rows "," columns "] broadcast(s), dimensions={0}" \
    " c = f32[" rows "," columns "] subtract(x, b) t = f32[" rows                              \
    "] reduce(c, z), dimensions={1},"                                                          \
    " to_apply=add d = f32[" rows "," columns "] broadcast(t), dimensions={0} r = f32[" rows   \
    "," columns "] add(c, d)"

typedef struct Case {
    const char *function; // the start of a name that the plan must have
    const char *entry;
} Case;

static const Case cases[] = {
    {"map", "x = f32[600,1000] parameter(0) y = s8[1000] parameter(1) b = s8[600,1000] "
            "broadcast(y), dimensions={1}"
            " c = f32[600,1000] convert(b) r = f32[600,1000] multiply(x, c)"},
    {"map", "x = bf16[700,804] parameter(0) r = bf16[700,800] slice(x), slice={[0:700], [3:803]}"},
    {"transpose",
     "x = f64[3,70,900] parameter(0) y = f64[3,900,70] parameter(1) t = f64[3,900,70] transpose(x),"
     " dimensions={0,2,1} r = f64[3,900,70] add(t, y)"},
    {"transpose",
     "x = u8[1000,1100] parameter(0) r = u8[1100,1000] transpose(x), dimensions={1,0}"},
    {"reduce", REDUCE("f32", "[400000]", "[]", "0", "add")},
    {"reduce", REDUCE("s64", "[3,100003]", "[3]", "1", "ladd")},
    {"reduce", REDUCE("f16", "[5000,70]", "[5000]", "1", "hmin")},
    {"reduce", REDUCE("s8", "[50000,5]", "[5]", "0", "bmax")},
    {"reduce", REDUCE("f64", "[300,7,100]", "[100]", "0,1", "dmax")},
    {"reduce", REDUCE("s32", "[40,17000]", "[17000]", "0", "iadd")},
    {"reduce", COMPOSE("[2,150001]", "[2]", "1")},
    {"reduce", COMPOSE("[9001,20]", "[20]", "0")},
    {"prefix", PREFIX("s32", "[300,1500]", "1}, backward=true", "iadd")},
    {"prefix", PREFIX("f32", "[5000,20]", "1}", "add")},
    {"prefix", PREFIX("s64", "[20,9000]", "0}", "ladd")},
    {"prefix", PREFIX("s32", "[2,70001]", "1}", "iadd")},
    {"sort", SORT("[300,37]", "1")},
    {"merge", SORT("[2,9001]", "1")},
    {"merge", SORT("[2100,3]", "0")},
    {"sort", TOP_K("[50,100]", "[50,7]", "7")},
    {"merge", TOP_K("[2,9001]", "[2,40]", "40")},
    {"merge", TOP_K("[5000]", "[3000]", "3000")},
    {"scatter", SCATTER("f32", "add")},
    {"scatter", SCATTER("s8", "bmax")},
    {"scatter", SCATTER("f64", "dmax")},
    {"gemm", DOT("f32[130,68]", "f32[68,260]", "f32[130,260]", CONTRACT("1", "0"))},
    {"gemm", DOT("bf16[67,131]", "bf16[35,67]", "bf16[131,35]", CONTRACT("0", "1"))},
    {"gemm", DOT("f64[8,3000]", "f64[3000,20]", "f64[8,20]", CONTRACT("1", "0"))},
    {"gemm", DOT("s8[3,40,2,24]", "s8[3,36,2,24]", "s32[3,2,40,36]",
                 CONTRACT("3", "3") ", lhs_batch_dims={0,2}, rhs_batch_dims={0,2}")},
    {"reduce", DOT("f32[3000]", "f32[3000,50]", "f32[50]", CONTRACT("0", "0"))},
    {"group", CENTRE("1300", "200")},
    // Its last tile is short.
    {"group", "x = f32[45001,36] parameter(0) z = f32[] constant(0) s = f32[45001] reduce(x, z),"
              " dimensions={1}, to_apply=add b = f32[45001,36] broadcast(s), dimensions={0}"
              " r = f32[45001,36] subtract(x, b)"},
};

static bool has_function(const char *text, const Setting *setting, const char *start) {
    tenon_executable *executable = compile_text(text, setting);
    const tenon_plan *plan = tenon_executable_plan(executable);
    bool is_found = false;
    for (int i = 0; i < plan->function_count; i++)
        is_found |= strncmp(plan->functions[i]->name, start, strlen(start)) == 0;
    tenon_executable_release(executable);
    return is_found;
}

int check_kernels(const Setting *setting) {
    Setting settings[2] = {*setting};
    settings[0].runs = 1;
    int failures = 0;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char text[4096];
        snprintf(text, sizeof text, "%sENTRY e { %s }", bodies, cases[i].entry);
        tenon_error error;
        tenon_status status = check_text(settings, text, i, &error);
        if (status == TENON_OK && !has_function(text, setting, cases[i].function))
            status = error_set(&error, TENON_INTERNAL, "it has no %s kernel", cases[i].function);
        failures += count_failure(cases[i].entry, status, &error);
    }
    return failures;
}
