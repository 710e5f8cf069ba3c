// Questions to the device that a program is being compiled for.

#include "ir/target.h"

#include <string.h>

static tenon_support ask(const Target *target, tenon_region region) {
    region.options = target->options;
    return target->plugin->supports(target->backend, &region);
}

tenon_support target_support(Target *target, Node *node) {
    int operands = node->operand_count;
    int count = operands + node->result_count;
    if (count >= target->capacity) {
        target->capacity = 2 * count + 1;
        target->values = NEW_ARRAY(target->arena, tenon_value, target->capacity);
        target->pointers = NEW_ARRAY(target->arena, Value *, target->capacity);
    }
    tenon_node lone = *node;
    for (int i = 0; i < count; i++) {
        target->values[i] = i < operands ? (tenon_value){node->operands[i]->shape, NULL, i, i}
                                         : (tenon_value){node->results[i - operands]->shape, &lone,
                                                         i - operands, i};
        target->pointers[i] = &target->values[i];
    }
    lone.operands = target->pointers;
    lone.results = target->pointers + operands;
    tenon_graph graph = {.name = op_name(node->op),
                         .parameter_count = operands,
                         .node_count = 1,
                         .result_count = node->result_count,
                         .value_count = count,
                         .parameters = lone.operands,
                         .nodes = (Node *[]){&lone},
                         .results = lone.results};
    return ask(target, (tenon_region){.graph = &graph});
}

bool target_accepts(const Target *target, tenon_region region) {
    return ask(target, region) == TENON_ACCEPTED;
}

size_t target_array_bytes(const Target *target, Shape shape) {
    size_t dense = tenon_shape_bytes(shape);
    bool pads = target->plugin->array_bytes && dense > 0;
    return pads ? target->plugin->array_bytes(target->backend, shape) : dense;
}

void target_dump(const Target *target, const char *title, const char *text) {
    const tenon_options *options = target->options;
    options->dump(options->dump_context, arena_format(target->arena, "%s.txt", title), text,
                  strlen(text));
}
