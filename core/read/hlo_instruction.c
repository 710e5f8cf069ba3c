// The HLO text reader: instructions. Tuples leave no node: a name stands for a list of arrays.

#include <string.h>

#include "ir/verify.h"
#include "read/hlo.h"

static bool starts_shape(Scanner ahead) {
    if (scan_peek(&ahead) == '%' || scan_peek(&ahead) == '(')
        return scan_peek(&ahead) == '(';
    scan_word(&ahead, "an operand");
    return scan_peek(&ahead) == '[';
}

static bool have_same_leaves(const ShapeTree *a, const ShapeTree *b) {
    bool same = a->leaf_count == b->leaf_count;
    for (int i = 0; same && i < a->leaf_count; i++)
        same = shape_equal(a->leaves[i], b->leaves[i]);
    return same;
}

// operands = [[shape] name ("," [shape] name)*] ")"
static void read_operands(HloReader *reader, Instruction *instruction) {
    Scanner *scanner = &reader->scanner;
    while (scan_list_continues(scanner, instruction->operands.count, ')')) {
        Scanner start = *scanner;
        const ShapeTree *stated = starts_shape(start) ? read_shape_tree(scanner) : NULL;
        Scanner place = *scanner;
        Word name = read_name(scanner);
        const Named *named = table_find(&reader->names, hash_word(name), has_name, &name);
        if (!named)
            scan_expected(&place, "the name of an earlier instruction");
        if (stated && !have_same_leaves(stated, named->tree))
            scan_fail(&start, TENON_INVALID, "expected the shape that '%.*s' was defined with",
                      WORD_TEXT(name));
        PUSH(reader->passing, instruction->operands, named);
    }
}

static ValueVector flatten_operands(Arena *arena, const Instruction *instruction) {
    ValueVector leaves = {0};
    for (int i = 0; i < instruction->operands.count; i++) {
        const Named *operand = instruction->operands.at[i];
        for (int k = 0; k < operand->tree->leaf_count; k++)
            PUSH(arena, leaves, operand->leaves[k]);
    }
    return leaves;
}

// For an instruction that only passes arrays on.
static Value *const *forward(const Instruction *instruction, Value *const *leaves, int count) {
    const ShapeTree *tree = instruction->tree;
    if (count != tree->leaf_count)
        scan_fail(&instruction->place, TENON_INVALID,
                  "%.*s: expected a shape of %d arrays, found %d", WORD_TEXT(instruction->opcode),
                  count, tree->leaf_count);
    for (int i = 0; i < count; i++)
        if (!shape_equal(leaves[i]->shape, tree->leaves[i]))
            scan_fail(&instruction->place, TENON_INVALID,
                      "%.*s: expected result %d to be %s, found %s", WORD_TEXT(instruction->opcode),
                      i, SHAPE_TEXT(leaves[i]->shape), SHAPE_TEXT(tree->leaves[i]));
    return leaves;
}

static Value *const *tuple_element(const Instruction *instruction) {
    const Named *tuple = instruction->operands.count == 1 ? instruction->operands.at[0] : NULL;
    if (!tuple || !tuple->tree->is_tuple)
        scan_fail(&instruction->place, TENON_INVALID, "get-tuple-element: expected one tuple");
    if (instruction->index < 0 || instruction->index >= tuple->tree->child_count)
        scan_fail(&instruction->place, TENON_INVALID,
                  "get-tuple-element: expected an index below %d", tuple->tree->child_count);
    const ShapeTree *element = &tuple->tree->children[instruction->index];
    if (element->leaf_count == 0)
        return forward(instruction, NULL, 0);
    return forward(instruction, tuple->leaves + element->first_leaf, element->leaf_count);
}

static Value *const *add_custom_call(HloReader *reader, const Instruction *instruction) {
    static const char *const identities[] = {"Sharding", "LayoutConstraint",
                                             "annotate_device_placement"};
    tenon_custom_call call = instruction->call;
    if (!call.target)
        scan_fail(&instruction->place, TENON_INVALID, "custom-call: expected custom_call_target");
    ValueVector operands = flatten_operands(reader->arena, instruction);
    for (int i = 0; i < COUNT_OF(identities); i++)
        if (strcmp(call.target, identities[i]) == 0)
            return forward(instruction, operands.at, operands.count);
    call.operand_count = operands.count;
    call.result_count = instruction->tree->leaf_count;
    return build_custom_call(&reader->builder, call, operands.at, instruction->tree->leaves)
        ->results;
}

// HLO lets the predicate of a select and the bounds of a clamp be scalars.
static void broadcast_scalar_operands(Builder *builder, tenon_op op, ValueVector operands) {
    if ((op != TENON_OP_SELECT && op != TENON_OP_CLAMP) || operands.count != 3)
        return;
    Ints dims = shape_dims(operands.at[1]->shape);
    for (int i = 0; i < (op == TENON_OP_CLAMP ? 3 : 1); i++)
        if (operands.at[i]->shape.rank == 0)
            operands.at[i] = build_splat(builder, operands.at[i], dims);
}

static Value *const *add_node(HloReader *reader, const Instruction *instruction) {
    ValueVector operands = flatten_operands(reader->passing, instruction);
    broadcast_scalar_operands(&reader->builder, instruction->op, operands);
    tenon_node draft = {.op = instruction->op,
                        .operand_count = operands.count,
                        .result_count = instruction->tree->leaf_count,
                        .body_count = instruction->bodies.count,
                        .operands = operands.at,
                        .bodies = instruction->bodies.at,
                        .attributes = instruction->attributes};
    Node *node = build_node(&reader->builder, &draft, instruction->tree->leaves);
    verify_node(reader->arena, node, reader->scanner.file);
    return node->results;
}

// The IR's send is done when it returns, and gives only a token. HLO's gives its arrays back too,
// with a number, for a send-done.
static Value *const *add_send(HloReader *reader, const Instruction *instruction) {
    Shape token = token_shape();
    Instruction plain = *instruction;
    plain.tree = &(ShapeTree){.leaf_count = 1, .leaves = &token};
    Value *const *sent = add_node(reader, &plain);
    if (instruction->tree->leaf_count == 1)
        return forward(instruction, sent, 1);
    ValueVector leaves = flatten_operands(reader->arena, instruction);
    leaves.at[leaves.count - 1] = build_scalar(&reader->builder, TENON_U32, 0);
    PUSH(reader->arena, leaves, sent[0]);
    return forward(instruction, leaves.at, leaves.count);
}

static bool only_orders(Word opcode) {
    return word_is(opcode, "after-all") || word_is(opcode, "send-done") ||
           word_is(opcode, "add-dependency");
}

// Transfers keep their order anyway, so these need no node.
static Value *const *pass_on_order(HloReader *reader, const Instruction *instruction) {
    if (word_is(instruction->opcode, "add-dependency")) {
        const Named *first = instruction->operands.count == 2 ? instruction->operands.at[0] : NULL;
        if (!first)
            scan_fail(&instruction->place, TENON_INVALID, "add-dependency: expected two operands");
        return forward(instruction, first->leaves, first->tree->leaf_count);
    }
    Value *token = build_constant(&reader->builder, token_shape(), "");
    return forward(instruction, COPY_ARRAY(reader->arena, Value *, &token, 1), 1);
}

static bool only_forwards(Word opcode) {
    return word_is(opcode, "tuple") || word_is(opcode, "opt-barrier") || word_is(opcode, "copy");
}

static tenon_op find_op(const Instruction *instruction) {
    Word opcode = instruction->opcode;
    if (word_is(opcode, "get-tuple-element") || only_forwards(opcode) || only_orders(opcode))
        return TENON_NO_OP;
    if (word_is(opcode, "fusion"))
        return TENON_OP_CALL;
    for (tenon_op op = TENON_NO_OP + 1; op_name(op); op++)
        if (op != TENON_OP_LOOP && op_name(op)[0] == opcode.text[0] && word_is(opcode, op_name(op)))
            return op;
    scan_fail(&instruction->place, TENON_UNSUPPORTED, "the operation '%.*s' is not supported",
              WORD_TEXT(opcode));
}

static Value *const *read_operation(HloReader *reader, Instruction *instruction) {
    instruction->op = find_op(instruction);
    read_operands(reader, instruction);
    read_attributes(reader, instruction);
    if (instruction->op == TENON_OP_SEND)
        return add_send(reader, instruction);
    if (instruction->op == TENON_OP_CUSTOM_CALL)
        return add_custom_call(reader, instruction);
    if (only_orders(instruction->opcode))
        return pass_on_order(reader, instruction);
    if (instruction->op != TENON_NO_OP)
        return add_node(reader, instruction);
    if (!only_forwards(instruction->opcode))
        return tuple_element(instruction);

    ValueVector leaves = flatten_operands(reader->arena, instruction);
    return forward(instruction, leaves.at, leaves.count);
}

static Value *const *read_constant(HloReader *reader, Instruction *instruction) {
    const ShapeTree *tree = instruction->tree;
    const void **literals = NEW_ARRAY(reader->arena, const void *, tree->leaf_count);
    read_literal(&reader->scanner, tree, literals);
    scan_expect(&reader->scanner, ')');
    read_attributes(reader, instruction);
    Value **leaves = NEW_ARRAY(reader->arena, Value *, tree->leaf_count);
    for (int i = 0; i < tree->leaf_count; i++)
        leaves[i] = build_constant(&reader->builder, tree->leaves[i], literals[i]);
    return leaves;
}

// JAX makes names unique with a suffix: "x.1".
static const char *plain_name(Arena *arena, Word name) {
    size_t length = name.length;
    while (length > 0 && name.text[length - 1] >= '0' && name.text[length - 1] <= '9')
        length--;
    bool has_suffix = length > 1 && length < name.length && name.text[length - 1] == '.';
    return arena_string(arena, name.text, has_suffix ? length - 1 : name.length);
}

static Value *const *read_parameter(HloReader *reader, Instruction *instruction, Named *named) {
    Parameter parameter = {.named = named, .place = reader->scanner};
    parameter.number = scan_integer(&reader->scanner);
    scan_expect(&reader->scanner, ')');
    read_attributes(reader, instruction);
    parameter.label =
        instruction->label ? instruction->label : plain_name(reader->arena, named->name);
    PUSH(reader->arena, reader->current->parameters, parameter);
    Value **leaves = NEW_ARRAY(reader->arena, Value *, named->tree->leaf_count);
    for (int i = 0; i < named->tree->leaf_count; i++)
        leaves[i] = build_parameter(&reader->builder, named->tree->leaves[i]);
    return leaves;
}

// instruction = name "=" shape opcode "(" (operands | literal ")" | integer ")") attributes
const Named *read_instruction(HloReader *reader) {
    Scanner *scanner = &reader->scanner;
    Arena *arena = reader->arena;
    Scanner start = *scanner;
    Word name = read_name(scanner);
    if (table_find(&reader->names, hash_word(name), has_name, &name))
        scan_fail(&start, TENON_INVALID, "'%.*s' is defined twice", WORD_TEXT(name));
    scan_expect(scanner, '=');
    Instruction instruction = {.tree = read_shape_tree(scanner), .index = -1};
    instruction.place = *scanner;
    instruction.opcode = scan_word(scanner, "an operation");
    scan_expect(scanner, '(');

    tenon_origin *origin = KEEP(arena, tenon_origin, .line = instruction.place.line,
                                .column = scanner_column(&instruction.place),
                                .name = arena_string(arena, name.text, name.length));
    reader->builder.origin = origin;
    Named *named = KEEP(reader->passing, Named, .name = name, .tree = instruction.tree);
    if (word_is(instruction.opcode, "parameter"))
        named->leaves = read_parameter(reader, &instruction, named);
    else if (word_is(instruction.opcode, "constant"))
        named->leaves = read_constant(reader, &instruction);
    else
        named->leaves = read_operation(reader, &instruction);
    origin->source = instruction.source;
    table_add(reader->passing, &reader->names, hash_word(name), named);
    return named;
}
