// What the verifier's rules are written with. Private to the verifier.

#ifndef TENON_IR_CHECK_H
#define TENON_IR_CHECK_H

#include <inttypes.h>

#include "ir/ir.h"

typedef struct Check {
    Arena *arena;
    Node *node;
    const char *file;
    bool infers; // the unknown sizes of results
} Check;

_Noreturn void check_fail(const Check *check, const char *format, ...) PRINTF_LIKE(2);

// A macro, so that the message's arguments are worked out only on failure.
#define REQUIRE(check, condition, ...)      \
    do {                                    \
        if (!(condition))                   \
            check_fail(check, __VA_ARGS__); \
    } while (0)

static inline Shape operand_shape(const Check *check, int position) {
    return check->node->operands[position]->shape;
}

static inline Shape result_shape(const Check *check, int position) {
    return check->node->results[position]->shape;
}

void require_counts(const Check *check, int operands, int results, int bodies);
void require_operand(const Check *check, int position, Shape expected);
// Whether the result has an unknown size that is still to be inferred.
bool is_inferring(const Check *check, int position);
// Gives a result's unknown sizes those of `dims`, if the ranks agree. require_result does so too.
void offer_dims(const Check *check, int position, Ints dims);
void require_result(const Check *check, int position, Shape expected);
void require_length(const Check *check, const char *what, Ints list, int length);

// The dimensions are below `rank`, and neither repeated nor in `taken`. Returns both sets together.
DimSet require_dims(const Check *check, const char *what, Ints dims, int rank, DimSet taken);

// The `count` operands from `first` on have the same dimensions.
void require_same_dims(const Check *check, int first, int count);

// A body takes scalars of the first `count` operands' types, twice over, and returns them once.
void require_combiner(const Check *check, int body, int count);

// A body takes two scalars for each of the first `count` operands, and returns a predicate.
void require_comparator(const Check *check, int body, int count);

// The rules, by family.
void check_movement(const Check *check);
void check_indexing(const Check *check);
void check_reduction(const Check *check);
void check_contraction(const Check *check);
void check_numerical(const Check *check);
void check_transfer(const Check *check);

// Checks a window of `dims.count` dimensions, and writes the extents of its output.
void require_window(const Check *check, const tenon_window *window, Ints dims, int64_t *out_dims);

#endif
