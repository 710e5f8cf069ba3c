// The numbers that candidates are tried on, and the judging of what they make of them.

#include "sdk/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Operands repeat after a prime number of elements, so that no two rows are alike. Each starts at
// its own place in the pattern, which is held twice over.
enum { PERIOD = 65521, SHIFT = 7919, MAX_ELEMENT_BYTES = 8 };

tenon_status samples_create(Samples *samples, size_t result_bytes, tenon_error *error) {
    samples->pattern = calloc(2 * (size_t)PERIOD, MAX_ELEMENT_BYTES);
    samples->chunk = calloc(PERIOD, MAX_ELEMENT_BYTES);
    samples->expected = malloc(result_bytes + 1);
    if (!samples->pattern || !samples->chunk || !samples->expected)
        return fail_for_memory(error);
    return TENON_OK;
}

void samples_release(Samples *samples) {
    free(samples->pattern);
    free(samples->chunk);
    free(samples->expected);
}

static size_t period_bytes(tenon_type type) {
    return (size_t)PERIOD * size_of(type);
}

static double element_of(const Rig *rig, tenon_type type, const char *elements, size_t position) {
    float single;
    if (type != TENON_F32)
        return rig->host->element_get(type, elements + position * size_of(type));
    memcpy(&single, elements + position * sizeof single, sizeof single);
    return single;
}

// ---- Operands ----------------------------------------------------------------------------------

// From 0 up to 1, by Knuth's linear congruential generator.
static double next_fraction(uint64_t *state) {
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (double)(*state >> 11) * 0x1p-53;
}

// Floats of both signs, so that sums stay small and a term that is left out shows.
static void make_pattern(const Rig *rig, Samples *samples, tenon_type type) {
    uint64_t state = 1;
    for (size_t i = 0; i < PERIOD; i++) {
        double fraction = next_fraction(&state);
        char *element = samples->pattern + i * size_of(type);
        rig->host->element_set(type, element,
                               is_float(type) ? 2 * fraction - 1 : floor(4 * fraction));
        memcpy(element + period_bytes(type), element, size_of(type));
    }
    samples->pattern_type = type;
}

static const char *pattern_for(const Rig *rig, Samples *samples, Sampled operand) {
    if (samples->pattern_type != operand.type)
        make_pattern(rig, samples, operand.type);
    return samples->pattern + (size_t)(operand.number * SHIFT % PERIOD) * size_of(operand.type);
}

tenon_status samples_fill_operand(const Rig *rig, Samples *samples, Sampled operand,
                                  tenon_error *error) {
    const char *pattern = pattern_for(rig, samples, operand);
    size_t period = period_bytes(operand.type);
    for (size_t done = 0; done < operand.bytes; done += period)
        TRY(rig_upload(rig, address_after(operand.address, done), pattern,
                       MIN(operand.bytes - done, period), error));
    return TENON_OK;
}

// ---- Comparing ---------------------------------------------------------------------------------

// As a share of an element's size and the typical size together. That for f32 lets pass any order
// of summing, and Winograd's method, but not TF32.
static double tolerance_of(tenon_type type) {
    switch (type) {
    case TENON_F16:
        return 4e-3;
    case TENON_BF16:
        return 3e-2;
    case TENON_F32:
        return 2e-4;
    case TENON_F64:
        return 1e-11;
    default:
        return 0;
    }
}

typedef struct Expectation {
    const char *elements;
    bool repeats;
    double tolerance; // 0 for the same bits
} Expectation;

static Mismatch compare_chunk(const Rig *rig, const Samples *samples, tenon_type type,
                              const char *expected, size_t bytes, double tolerance) {
    size_t size = size_of(type);
    size_t count = memcmp(samples->chunk, expected, bytes) == 0 ? 0 : bytes / size;
    for (size_t i = 0; i < count; i++) {
        double found = element_of(rig, type, samples->chunk, i);
        double wanted = element_of(rig, type, expected, i);
        bool is_near =
            tolerance > 0 && fabs(found - wanted) <= tolerance * (fabs(wanted) + samples->typical);
        if (!is_near && memcmp(samples->chunk + i * size, expected + i * size, size) != 0)
            return (Mismatch){(int64_t)i, found, wanted};
    }
    return (Mismatch){-1};
}

static tenon_status compare(const Rig *rig, Samples *samples, Sampled array,
                            Expectation expectation, Mismatch *out_mismatch, tenon_error *error) {
    size_t period = period_bytes(array.type);
    *out_mismatch = (Mismatch){-1};
    for (size_t done = 0; done < array.bytes && out_mismatch->position < 0; done += period) {
        size_t bytes = MIN(array.bytes - done, period);
        TRY(rig_download(rig, samples->chunk, address_after(array.address, done), bytes, error));
        *out_mismatch = compare_chunk(rig, samples, array.type,
                                      expectation.elements + (expectation.repeats ? 0 : done),
                                      bytes, expectation.tolerance);
        if (out_mismatch->position >= 0)
            out_mismatch->position += (int64_t)(done / size_of(array.type));
    }
    return TENON_OK;
}

tenon_status samples_check_operand(const Rig *rig, Samples *samples, Sampled operand,
                                   Mismatch *out_mismatch, tenon_error *error) {
    Expectation unchanged = {pattern_for(rig, samples, operand), .repeats = true};
    return compare(rig, samples, operand, unchanged, out_mismatch, error);
}

tenon_status samples_expect_result(const Rig *rig, Samples *samples, Sampled result,
                                   tenon_error *error) {
    TRY(rig_download(rig, samples->expected, result.address, result.bytes, error));
    double squares = 0;
    double count = 0;
    for (size_t i = 0; i < result.bytes / size_of(result.type); i++) {
        double value = element_of(rig, result.type, samples->expected, i);
        squares += isfinite(value) ? value * value : 0;
        count += isfinite(value) && value != 0;
    }
    // A lone sum may come out near zero by chance, though its terms are of the operands' size.
    samples->typical = MAX(sqrt(squares / MAX(count, 1)), 0.25);
    return TENON_OK;
}

tenon_status samples_check_result(const Rig *rig, Samples *samples, Sampled result,
                                  Mismatch *out_mismatch, tenon_error *error) {
    Expectation near = {samples->expected, .tolerance = tolerance_of(result.type)};
    return compare(rig, samples, result, near, out_mismatch, error);
}
