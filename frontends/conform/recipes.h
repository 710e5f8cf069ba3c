// A trial is a program whose comments say how to make its inputs and how near its results must be.
// The same seed gives the same inputs on every machine.

#ifndef TENON_CONFORM_RECIPES_H
#define TENON_CONFORM_RECIPES_H

#include "tenon/tenon.h"

#define TRIAL_FORMAT 1
#define TRIAL_MARK "// tenon conform, format "
#define INPUT_MARK "// input: "
#define RESULT_MARK "// within "
#define OF_THE_LARGEST " of the largest"

// any       special values in every pairing, then any bits and ordinary numbers
// raw       any bits, with many a NaN
// real      numbers from -2 to 2; for integers, as any
// unit      -1, 0 or 1, whose sums are exact in any order
// term      real in a float of 32 bits or more, and otherwise unit
// index     mostly small, and at times negative or huge
// dominant  square matrices, real but for a heavy diagonal
//
// `number` is the parameter's. Returns false if there is no such recipe.
bool follow_recipe(const char *recipe, tenon_shape shape, int64_t seed, int number,
                   bool has_subnormals, void *elements);

#endif
