// How close two arrays of results are, and the words for the element that is furthest off.

#ifndef TENON_CLI_CLOSENESS_H
#define TENON_CLI_CLOSENESS_H

#include "cli.h"

// Whether it is a float or a complex number.
bool is_inexact_type(tenon_type type);
// The distance from 1 to the next number, or 0 for a type that does not round.
double epsilon_of(tenon_type type);
// The absolute value.
double element_size(tenon_type type, const void *element);
// 0 for two NaNs, and infinite where unequal elements are not both finite.
double element_distance(tenon_type type, const void *left, const void *right);
// The median of the finite sizes above 0, rounded down to a power of two. 0 if there are none.
double typical_size(tenon_shape shape, const void *elements);

// An element may be off by absolute + relative * |wanted|. Below 0, each stands for its default:
// by the type, and `relative` times the typical size.
typedef struct Closeness {
    double relative, absolute;
} Closeness;

Closeness complete_closeness(Closeness closeness, tenon_shape shape, const void *wanted);

typedef struct Mismatch {
    int64_t count; // of the elements that are too far off
    int64_t worst; // the position of the one that is so by most
    double excess; // by what factor it is
} Mismatch;

// Takes in one element.
void weigh_element(Mismatch *mismatch, int64_t position, double distance, double allowed);
Mismatch find_mismatch(tenon_shape shape, const void *found, const void *wanted,
                       Closeness closeness);

json_t *json_index(tenon_shape shape, int64_t position);
// The shape's fields, with `elements`, `differing`, `index`, `found` and `wanted`.
json_t *json_mismatch(tenon_shape shape, const void *found, const void *wanted, Mismatch mismatch);
// "[1, 2]"
tenon_label index_label(const json_t *index);
// A string field as it may be printed, or "" if there is none.
const char *text_field(const json_t *object, const char *key);
long long number_field(const json_t *object, const char *key);
// One line, after `indent`, with the two elements called by their owners' names.
void print_mismatch(const char *indent, const json_t *mismatch, const char *finder,
                    const char *wanter);

#endif
