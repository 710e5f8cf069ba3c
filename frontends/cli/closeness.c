// How close two arrays of results are.

#include "closeness.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

bool is_inexact_type(tenon_type type) {
    return tenon_type_describe(type)->kind & (TENON_KIND_FLOAT | TENON_KIND_COMPLEX);
}

double epsilon_of(tenon_type type) {
    const tenon_type_info *info = tenon_type_describe(tenon_type_of_part(type));
    int sign_bits = info->specials != TENON_SPECIALS_POWERS;
    return is_inexact_type(type) ? ldexp(1, info->exponent_bits + sign_bits - info->bits) : 0;
}

// f32 and f64 are most of what there is to compare, so they are spared the call into the library.
static double real_part(tenon_type type, const void *element) {
    if (type == TENON_F64) {
        double wide;
        memcpy(&wide, element, sizeof wide);
        return wide;
    }
    if (type != TENON_F32)
        return tenon_element_get(type, element);
    float value;
    memcpy(&value, element, sizeof value);
    return value;
}

static bool is_complex(tenon_type type) {
    return tenon_type_of_part(type) != type;
}

static double imaginary_part(tenon_type type, const char *element) {
    tenon_type part = tenon_type_of_part(type);
    return real_part(part, element + tenon_type_describe(part)->bytes);
}

double element_size(tenon_type type, const void *element) {
    double real = real_part(type, element);
    return is_complex(type) ? hypot(real, imaginary_part(type, element)) : fabs(real);
}

static double real_distance(double left, double right) {
    if (left == right || (isnan(left) && isnan(right)))
        return 0;
    return isfinite(left) && isfinite(right) ? fabs(left - right) : INFINITY;
}

// A double does not hold all of their bits.
static double wide_integer_distance(tenon_type type, const void *left, const void *right) {
    uint64_t a;
    uint64_t b;
    memcpy(&a, left, sizeof a);
    memcpy(&b, right, sizeof b);
    bool is_less = type == TENON_S64 ? (int64_t)a < (int64_t)b : a < b;
    return (double)(is_less ? b - a : a - b);
}

double element_distance(tenon_type type, const void *left, const void *right) {
    if (type == TENON_S64 || type == TENON_U64)
        return wide_integer_distance(type, left, right);
    double real = real_distance(real_part(type, left), real_part(type, right));
    if (!is_complex(type))
        return real;
    return hypot(real, real_distance(imaginary_part(type, left), imaginary_part(type, right)));
}

double typical_size(tenon_shape shape, const void *elements) {
    enum { LEAST = DBL_MIN_EXP - DBL_MANT_DIG, EXPONENTS = DBL_MAX_EXP - LEAST };
    int64_t counts[EXPONENTS] = {0};
    int64_t total = 0;
    size_t step = tenon_type_describe(shape.type)->bytes;
    size_t bytes = tenon_shape_bytes(shape);
    for (size_t at = 0; at < bytes; at += step) {
        double size = element_size(shape.type, (const char *)elements + at);
        if (size > 0 && isfinite(size)) {
            counts[ilogb(size) - LEAST]++;
            total++;
        }
    }
    int64_t seen = 0;
    for (int i = 0; total > 0 && i < EXPONENTS; i++) {
        seen += counts[i];
        if (2 * seen >= total)
            return ldexp(1, i + LEAST);
    }
    return 0;
}

static double default_relative(tenon_type type) {
    switch (tenon_type_of_part(type)) {
    case TENON_F64:
        return 1e-10;
    case TENON_F32:
        return 1e-4;
    case TENON_F16:
        return 1e-2;
    case TENON_BF16:
        return 5e-2;
    default:
        return epsilon_of(type) / 2;
    }
}

Closeness complete_closeness(Closeness closeness, tenon_shape shape, const void *wanted) {
    if (!is_inexact_type(shape.type))
        return (Closeness){0, 0};
    if (closeness.relative < 0)
        closeness.relative = default_relative(shape.type);
    if (closeness.absolute < 0)
        closeness.absolute = closeness.relative * typical_size(shape, wanted);
    return closeness;
}

void weigh_element(Mismatch *mismatch, int64_t position, double distance, double allowed) {
    if (distance <= allowed)
        return;
    double excess = allowed > 0 ? distance / allowed : distance;
    if (mismatch->count++ == 0 || excess > mismatch->excess)
        *mismatch = (Mismatch){mismatch->count, position, excess};
}

Mismatch find_mismatch(tenon_shape shape, const void *found, const void *wanted,
                       Closeness closeness) {
    Mismatch mismatch = {0};
    int64_t count = tenon_shape_elements(shape);
    if (count == 0 || memcmp(found, wanted, tenon_shape_bytes(shape)) == 0)
        return mismatch;
    closeness = complete_closeness(closeness, shape, wanted);
    int64_t step = tenon_type_describe(shape.type)->bytes;
    for (int64_t i = 0; i < count; i++) {
        const char *element = (const char *)wanted + i * step;
        double size = element_size(shape.type, element);
        weigh_element(&mismatch, i,
                      element_distance(shape.type, (const char *)found + i * step, element),
                      isfinite(size) ? closeness.absolute + closeness.relative * size : 0);
    }
    return mismatch;
}

// ---- In words ----------------------------------------------------------------------------------

json_t *json_index(tenon_shape shape, int64_t position) {
    json_t *index = json_array();
    for (int dim = shape.rank - 1; dim >= 0; dim--) {
        json_array_insert_new(index, 0, json_integer(position % shape.dims[dim]));
        position /= shape.dims[dim];
    }
    return index;
}

json_t *json_mismatch(tenon_shape shape, const void *found, const void *wanted, Mismatch mismatch) {
    int64_t offset = mismatch.worst * tenon_type_describe(shape.type)->bytes;
    json_t *facts = json_shape(shape);
    json_object_update_new(
        facts,
        json_pack("{s:I, s:I, s:o, s:s, s:s}", "elements", (json_int_t)tenon_shape_elements(shape),
                  "differing", (json_int_t)mismatch.count, "index",
                  json_index(shape, mismatch.worst), "found",
                  tenon_element_label(shape.type, (const char *)found + offset).text, "wanted",
                  tenon_element_label(shape.type, (const char *)wanted + offset).text));
    return facts;
}

tenon_label index_label(const json_t *index) {
    tenon_label label = {"["};
    size_t length = 1;
    for (size_t i = 0; i < json_array_size(index) && length < sizeof label.text; i++)
        length += snprintf(label.text + length, sizeof label.text - length, "%s%lld", i ? ", " : "",
                           (long long)json_integer_value(json_array_get(index, i)));
    if (length < sizeof label.text)
        snprintf(label.text + length, sizeof label.text - length, "]");
    return label;
}

const char *text_field(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return printable(text ? text : "");
}

long long number_field(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

void print_mismatch(const char *indent, const json_t *mismatch, const char *finder,
                    const char *wanter) {
    printf("%s%lld of %lld elements differ; the worst, at %s, is ", indent,
           number_field(mismatch, "differing"), number_field(mismatch, "elements"),
           index_label(json_object_get(mismatch, "index")).text);
    printf("%s (%s) ", text_field(mismatch, "found"), printable(finder));
    printf("against %s (%s)\n", text_field(mismatch, "wanted"), printable(wanter));
}
