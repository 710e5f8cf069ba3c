// Questions to the device that a program is being compiled for.

#include "ir/target.h"

#include <string.h>

static tenon_support ask(const Target *target, tenon_region region) {
    region.options = target->options;
    return target->plugin->supports(target->backend, &region);
}

bool target_holds_all(const Target *target, Node *node) {
    for (int i = 0; i < node->operand_count; i++)
        if (!target_holds(target, node->operands[i]->shape.type))
            return false;
    for (int i = 0; i < node->result_count; i++)
        if (!target_holds(target, node->results[i]->shape.type))
            return false;
    return true;
}

Shape stored_shape(uint64_t types, Shape shape, int64_t *dims) {
    if (types & TENON_TYPE_BIT(shape.type))
        return shape;
    if (!type_is_complex(shape.type))
        return shape_with_type(shape, TENON_U8);
    for (int i = 0; i <= shape.rank; i++)
        dims[i] = i < shape.rank ? shape.dims[i] : 2;
    return (Shape){tenon_type_of_part(shape.type), shape.rank + 1, dims};
}

Shape target_stored_shape(const Target *target, Shape shape) {
    return stored_shape(target->info.types, shape,
                        NEW_ARRAY(target->arena, int64_t, shape.rank + 1));
}

const HostCall *target_host_call(const Target *target, Node *node) {
    const HostCall *call = node->op == TENON_OP_CUSTOM_CALL ? target->calls : NULL;
    while (call && strcmp(call->target, node->custom_call->target) != 0)
        call = call->next;
    return call;
}

tenon_support target_support(Target *target, Node *node) {
    if (!target_holds_all(target, node))
        return TENON_DECLINED;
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
