// Random programs whose results must be equal on every device, to the last bit but for the sign of
// zero. Integers take any value. Floats hold small whole numbers, so that no sum or product rounds.

#ifndef TENON_TESTS_GENERATOR_H
#define TENON_TESTS_GENERATOR_H

#include "ir/formula.h"
#include "support/harness.h"
#include "support/random.h"

// The HLO text of a seed's program, in the arena. With `single`, it has one operation of note.
const char *random_program(Arena *arena, uint64_t seed, bool single);

// NULL if the seed's program gives in every setting what it does in reference mode. Otherwise a
// message with the program, shrunk, which lasts until the next call. The settings end with a NULL
// device.
const char *check_random_program(const Setting *settings, uint64_t seed, bool single);

// The same for any program whose sums are exact, on a seed's inputs.
tenon_status check_text(const Setting *settings, const char *text, uint64_t seed,
                        tenon_error *error);

// A smaller program, in the arena, of which the symptom still holds.
typedef bool Symptom(const char *text, void *context);
const char *shrink_program(Arena *arena, const char *text, Symptom *still_fails, void *context);

// ---- Private to the generator ------------------------------------------------------------------

// The most that a float holds, either side of zero.
enum { FLOAT_LIMIT = 6 };

typedef struct Generator {
    Random *random;
    Arena *arena;
    Builder builder;
    ValueVector values; // that later nodes may use
    int depth;          // of control flow
    bool is_large;
    bool has_transfers;
    bool has_rare_types; // those that most devices are not given
    int64_t extents[3];  // the program's favourites, so that shapes often match
} Generator;

typedef void Maker(Generator *generator);

// values.c
tenon_type random_type(Generator *generator);
int64_t random_extent(Generator *generator);
Ints random_dims(Generator *generator, int rank);
Ints random_order(Generator *generator, int rank);
bool is_too_large(const Generator *generator, Ints dims);
// One that there is, most likely a recent one, or a new one.
Value *any_value(Generator *generator);
Value *value_of(Generator *generator, Shape shape);
Value *random_constant(Generator *generator, Shape shape);
// Indices that are mostly from 0 to `most`, and sometimes far outside.
Value *random_indices(Generator *generator, Ints dims, int64_t most);
// Makes a result available, after bringing a float back within the limit if it `may_grow`.
void offer(Generator *generator, Value *value, bool may_grow);
void offer_node(Generator *generator, tenon_node draft, const Shape *shapes, bool may_grow);

// program.c
void make_nodes(Generator *generator, int count);

Maker make_elementwise, make_convert, make_broadcast, make_reshape, make_transpose, make_slice,
    make_pad;
Maker make_concatenate, make_dynamic_slice, make_update_slice, make_gather_or_scatter;
Maker make_reduce, make_normalisation, make_window, make_cumulative, make_select_and_scatter,
    make_sort, make_top_k;
Maker make_dot, make_convolution, make_transfer;

// reductions.c
tenon_window *random_window(Generator *generator, Ints extents, bool dilates, int64_t *out_dims);
// A combiner for which any order of a reduction gives the same.
Graph *random_commuting_combiner(Generator *generator, tenon_type type);

#endif
