// Notes the operations at which the difference between two devices' own values grows.

#include <math.h>

#include "diff/rounding.h"
#include "diff/traces.h"

// From one step to the next, at least.
enum { STEP_FACTOR = 10 };

// The largest distance between two elements, as a fraction of the largest element. It is 1 at most,
// which stands too for elements that are not both finite.
static double relative_difference(const Datum *datum) {
    tenon_type type = datum->shape.type;
    double distance = 0;
    double size = 0;
    for (int64_t i = 0, count = datum->own ? datum_elements(datum) : 0; i < count; i++) {
        const char *element = datum_element(datum, i);
        double here = element_distance(type, datum_element(datum->own, i), element);
        distance = here > distance ? here : distance;
        here = element_size(type, element);
        size = here > size && isfinite(here) ? here : size;
    }
    return distance == 0 ? 0 : distance < size ? distance / size : 1;
}

static void add_step(Growth *growth, const Walker *walker, Node *node, Datum *const *operands,
                     const Datum *result) {
    double before = 0;
    for (int i = 0; i < node->operand_count; i++)
        if (is_inexact_type(operands[i]->shape.type))
            before = fmax(before, relative_difference(operands[i]));
    json_t *step = json_place(node, walker->within);
    bool is_inexact = is_inexact_type(result->shape.type);
    json_object_set_new(step, "difference",
                        is_inexact ? json_real(relative_difference(result)) : json_null());
    json_object_set_new(step, "operands_difference", json_real(before));
    json_array_append_new(growth->steps, step);
}

void trace_growth(Growth *growth, const Walker *walker, Node *node, Datum *const *operands,
                  Datum *const *results) {
    for (int i = 0; !only_moves(node) && i < node->result_count; i++) {
        if (!results[i]->own)
            continue;
        if (is_inexact_type(results[i]->shape.type)) {
            double difference = relative_difference(results[i]);
            if (difference <= growth->reached * STEP_FACTOR)
                continue;
            growth->reached = difference;
        } else if (growth->has_decided) {
            continue;
        } else {
            growth->has_decided = true;
        }
        add_step(growth, walker, node, operands, results[i]);
    }
}
