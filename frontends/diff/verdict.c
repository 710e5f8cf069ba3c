// Says in words what a comparison found.

#include "diff/verdict.h"

#include <stdio.h>
#include <string.h>

#include "cli/closeness.h"
#include "diff/side.h"

// The field, unless it is missing or null.
static const json_t *field(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static const char *raw_text(const json_t *object, const char *key) {
    const char *text = json_string_value(field(object, key));
    return text ? text : "";
}

static void print_node(const json_t *node) {
    printf("%s '%s'", text_field(node, "operation"), text_field(node, "name"));
    if (field(node, "source"))
        printf(" (%s)", text_field(node, "source"));
    else if (number_field(node, "line") > 0)
        printf(" (line %lld)", number_field(node, "line"));
}

static void print_enclosures(const json_t *place) {
    const json_t *within = field(place, "within");
    for (size_t i = json_array_size(within); i-- > 0;) {
        const json_t *enclosure = json_array_get(within, i);
        const char *turn = field(enclosure, "iteration") ? "iteration" : "branch";
        printf(", in %s %lld of ", turn, number_field(enclosure, turn));
        print_node(enclosure);
    }
}

static void print_place(const json_t *place) {
    print_node(place);
    print_enclosures(place);
}

static void print_wrong_operation(const json_t *wrong) {
    printf("Wrong operation on %s: ", text_field(wrong, "device"));
    print_place(wrong);
    printf("\n  Given the same operands, in its %s%s result:\n", text_field(wrong, "type"),
           index_label(field(wrong, "shape")).text);
    print_mismatch("  ", wrong, raw_text(wrong, "device"), REFERENCE_NAME);
    if (field(wrong, "places"))
        printf("  That is %.3g units in the last place, where %.3g are allowed.\n",
               json_number_value(field(wrong, "places")),
               json_number_value(field(wrong, "places_allowed")));
}

static void print_wrong_group(const json_t *group) {
    const json_t *operations = field(group, "operations");
    printf("Wrong when compiled together on %s", text_field(group, "device"));
    print_enclosures(group);
    printf(json_array_size(operations) > 0
               ? ", with fusion and reuse of buffers:\n"
               : ", though no part of it is wrong when compiled again:\n");
    for (size_t i = 0; i < json_array_size(operations); i++) {
        printf("    ");
        print_node(json_array_get(operations, i));
        printf("\n");
    }
    printf("  In result %lld, %s%s, by more than rounding explains:\n",
           number_field(group, "result"), text_field(group, "type"),
           index_label(field(group, "shape")).text);
    print_mismatch("  ", group, "together", "one by one");
}

static void print_fault(const json_t *report) {
    if (field(report, "wrong_operation"))
        print_wrong_operation(field(report, "wrong_operation"));
    if (field(report, "wrong_group"))
        print_wrong_group(field(report, "wrong_group"));
    if (field(report, "reproducer"))
        printf("To reproduce it:\n  %s\n", text_field(field(report, "reproducer"), "command"));
}

static void print_results(const json_t *report) {
    enum { MOST_SHOWN = 3 };
    const json_t *results = field(report, "results");
    size_t count = json_array_size(results);
    for (size_t i = 0; i < count && i < MOST_SHOWN; i++) {
        const json_t *result = json_array_get(results, i);
        printf("Result %lld (%s): ", number_field(result, "result"), text_field(result, "name"));
        print_mismatch("", result, raw_text(report, "device"), raw_text(report, "against"));
    }
    if (count > MOST_SHOWN)
        printf("%zu more results differ.\n", count - MOST_SHOWN);
}

static void print_growth(const json_t *report) {
    const json_t *steps = field(report, "growth");
    if (json_array_size(steps) == 0) {
        printf("One by one the operations give the same bits, so it comes from fusing them.\n");
        return;
    }
    if (json_is_true(field(report, "growth_from_fusion")))
        printf("It comes from operations that round otherwise when they are fused.\n");
    printf("How the difference grew, as a fraction of the largest element:\n");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        printf("  ");
        if (field(step, "operands_difference"))
            printf("from %.1e ", json_number_value(field(step, "operands_difference")));
        if (field(step, "difference"))
            printf("to %.1e at ", json_number_value(field(step, "difference")));
        else
            printf("to another decision at ");
        print_place(step);
        printf("\n");
    }
}

static void print_nan(const json_t *nan) {
    printf("First NaN, on %s: element %s of ",
           field(nan, "device") ? text_field(nan, "device") : "both sides",
           index_label(field(nan, "index")).text);
    print_place(nan);
    const json_t *operands = field(nan, "operands");
    for (size_t i = 0; i < json_array_size(operands); i++)
        printf("%s%s", i ? " and " : ", from ", json_string_value(json_array_get(operands, i)));
    printf(json_is_false(field(nan, "reaches_results")) ? ". It reaches no result.\n" : ".\n");
}

void print_comparison(const json_t *report) {
    const char *verdict = raw_text(report, "verdict");
    print_fault(report);
    if (strcmp(verdict, "agree") == 0)
        printf("%s and %s agree, in the results and in %lld operations.\n",
               text_field(report, "device"), text_field(report, "against"),
               number_field(report, "operations"));
    if (strcmp(verdict, "rounding") == 0)
        printf(
            "%s and %s differ by rounding that has built up: none of %lld operations is wrong.\n",
            text_field(report, "device"), text_field(report, "against"),
            number_field(report, "operations"));
    if (strcmp(verdict, "unexplained") == 0)
        printf("%s and %s differ. The record ends after %lld operations, and none of those is "
               "wrong; record again with a larger --record-limit.\n",
               text_field(report, "device"), text_field(report, "against"),
               number_field(report, "operations"));
    print_results(report);
    if (strcmp(verdict, "rounding") == 0)
        print_growth(report);
    if (field(report, "first_nan"))
        print_nan(field(report, "first_nan"));
}

void print_recording(const json_t *report) {
    printf("Recorded %lld operations on %s in %s (%lld bytes).\n",
           number_field(report, "operations"), text_field(report, "device"),
           text_field(report, "record"), number_field(report, "bytes"));
    print_fault(report);
}
