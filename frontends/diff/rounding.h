// How each operation may round, and whether two devices' results for one differ by more.

#ifndef TENON_DIFF_ROUNDING_H
#define TENON_DIFF_ROUNDING_H

#include "diff/side.h"

typedef enum Rounding {
    ROUNDS_NOT,       // it moves, picks or compares, or works on integers
    ROUNDS_ELEMENT,   // each element, by its own size
    ROUNDS_SUM,       // by the sizes of its terms
    ROUNDS_BODY,      // as a body does, that is not a plain sum or product
    ROUNDS_ALGORITHM, // by the size of the whole result, and the problem's condition
} Rounding;

Rounding rounding_of(Node *node);

// Whether its results are nothing but its operands' elements, whatever those are.
bool only_moves(Node *node);

// How many terms a sum has, at most.
double term_count(Node *sum);

// A sum's result for its operands' absolute values.
Datum *sum_of_sizes(Side *side, Node *sum, Datum *const *operands);

// One operation, its operands, and the devices that may be asked how much it rounds.
typedef struct Hearing {
    Node *node;
    Datum *const *operands;
    Side *fast, *reference;
    bool is_exact; // so that subnormals may not be flushed
    bool is_final; // what is wanted is the reference's, so its other answers are right too
} Hearing;

// Describes the first result that is beyond the tolerance, or returns NULL.
json_t *judge_operation(const Hearing *hearing, Datum *const *found, Datum *const *wanted);

#endif
