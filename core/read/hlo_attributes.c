// The HLO text reader: what follows an instruction's operands.

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "read/hlo.h"

typedef VECTOR(int64_t) IntVector;

static Ints as_ints(IntVector vector) {
    return (Ints){vector.count, vector.at};
}

// flag = "true" | "false"
static bool read_flag(Scanner *scanner) {
    if (scan_accept_word(scanner, "true"))
        return true;
    if (!scan_accept_word(scanner, "false"))
        scan_expected(scanner, "true or false");
    return false;
}

static int64_t read_choice(Scanner *scanner, const Field *field) {
    Text all = {.arena = scanner->arena};
    for (int i = 0; field->words[i]; i++) {
        if (scan_accept_word(scanner, field->words[i]))
            return i;
        text_add(&all, "%s%s", i == 0 ? "" : field->words[i + 1] ? ", " : " or ", field->words[i]);
    }
    scan_expected(scanner, all.bytes);
}

static bool read_field(Scanner *scanner, Instruction *instruction, Word key) {
    const Field *field = op_fields(instruction->op);
    while (field->kind != FIELD_END && !(field->name && word_is(key, field->name)))
        field++;
    if (field->kind == FIELD_END)
        return false;
    void *member = (char *)instruction->attributes + field->offset;
    if (field->kind == FIELD_LIST)
        *(Ints *)member = read_integer_list(scanner);
    else if (field->kind == FIELD_LIST_OF_ONE)
        *(Ints *)member = ints_filled(scanner->arena, 1, scan_integer(scanner));
    else if (field->kind == FIELD_CHOICE)
        *(int64_t *)member = read_choice(scanner, field);
    else
        *(int64_t *)member = field->kind == FIELD_FLAG ? read_flag(scanner) : scan_integer(scanner);
    return true;
}

// slice = "{" [range ("," range)*] "}", range = "[" start ":" limit [":" stride] "]"
static tenon_slice read_slice(Scanner *scanner, const ShapeTree *result) {
    IntVector starts = {0};
    IntVector strides = {0};
    Ints sizes = result->leaf_count == 1 ? shape_dims(result->leaves[0]) : (Ints){0};
    scan_expect(scanner, '{');
    for (int dim = 0; scan_list_continues(scanner, dim, '}'); dim++) {
        Scanner place = *scanner;
        scan_expect(scanner, '[');
        int64_t start = scan_integer(scanner);
        scan_expect(scanner, ':');
        int64_t limit = scan_integer(scanner);
        int64_t stride = scan_accept(scanner, ':') ? scan_integer(scanner) : 1;
        scan_expect(scanner, ']');
        if (start < 0 || limit < start || stride < 1)
            scan_fail(&place, TENON_INVALID, "expected 0 <= start <= limit, and a positive stride");
        int64_t size = limit == start ? 0 : (limit - start - 1) / stride + 1;
        if (dim < sizes.count && size != sizes.at[dim])
            scan_fail(&place, TENON_INVALID,
                      "expected a range of %" PRId64 " elements, found %" PRId64, sizes.at[dim],
                      size);
        PUSH(scanner->arena, starts, start);
        PUSH(scanner->arena, strides, stride);
    }
    return (tenon_slice){as_ints(starts), as_ints(strides)};
}

// Only a letter that touches the number before it joins two of them: "3x3", not "3 x".
static bool accept_joiner(Scanner *scanner, char joiner) {
    bool touches = scanner->at[-1] >= '0' && scanner->at[-1] <= '9';
    return touches && scan_accept(scanner, joiner);
}

// extents = integer ("x" integer)*
static Ints read_extents(Scanner *scanner) {
    IntVector list = {0};
    do
        PUSH(scanner->arena, list, scan_integer(scanner));
    while (accept_joiner(scanner, 'x'));
    return as_ints(list);
}

// padding = edge ("x" edge)*, edge = low "_" high ["_" interior]
static tenon_padding read_padding(Scanner *scanner) {
    IntVector low = {0};
    IntVector high = {0};
    IntVector interior = {0};
    do {
        PUSH(scanner->arena, low, scan_integer(scanner));
        scan_expect(scanner, '_');
        PUSH(scanner->arena, high, scan_integer(scanner));
        PUSH(scanner->arena, interior, accept_joiner(scanner, '_') ? scan_integer(scanner) : 0);
    } while (accept_joiner(scanner, 'x'));
    return (tenon_padding){as_ints(low), as_ints(high), as_ints(interior)};
}

static void default_to(Arena *arena, Ints *list, int count, int64_t value) {
    if (list->count == 0)
        *list = ints_filled(arena, count, value);
}

// window = "{" (part "=" (extents | padding))* "}"
static tenon_window read_window(Scanner *scanner) {
    tenon_window window = {0};
    scan_expect(scanner, '{');
    while (!scan_accept(scanner, '}')) {
        Scanner place = *scanner;
        Word part = scan_word(scanner, "a part of a window");
        scan_expect(scanner, '=');
        if (word_is(part, "pad")) {
            tenon_padding padding = read_padding(scanner);
            window.low = padding.low;
            window.high = padding.high;
        } else if (word_is(part, "size")) {
            window.sizes = read_extents(scanner);
        } else if (word_is(part, "stride")) {
            window.strides = read_extents(scanner);
        } else if (word_is(part, "lhs_dilate")) {
            window.base_dilations = read_extents(scanner);
        } else if (word_is(part, "rhs_dilate")) {
            window.window_dilations = read_extents(scanner);
        } else if (word_is(part, "rhs_reversal")) {
            window.reversed = read_extents(scanner);
        } else {
            scan_expected(&place, "size, stride, pad, lhs_dilate, rhs_dilate or rhs_reversal");
        }
    }
    int count = window.sizes.count;
    default_to(scanner->arena, &window.strides, count, 1);
    default_to(scanner->arena, &window.low, count, 0);
    default_to(scanner->arena, &window.high, count, 0);
    default_to(scanner->arena, &window.base_dilations, count, 1);
    default_to(scanner->arena, &window.window_dilations, count, 1);
    default_to(scanner->arena, &window.reversed, count, 0);
    return window;
}

// labels = (letter | digit)+, such as "b01f". The verifier catches a repeated or missing one.
static Ints read_labels(Scanner *scanner, const char *letters) {
    int64_t dims[2 + 10];
    memset(dims, -1, sizeof dims);
    int count = 0;
    for (bool touches = true; touches && count < COUNT_OF(dims); count++) {
        char c = scan_peek(scanner);
        if (c != letters[0] && c != letters[1] && (c < '0' || c > '9'))
            break;
        dims[c == letters[0] ? 0 : c == letters[1] ? 1 : 2 + c - '0'] = count;
        const char *next = scanner->at + 1;
        scan_expect(scanner, c);
        touches = scanner->at == next;
    }
    return ints_copy(scanner->arena, dims, count);
}

// dim_labels = labels "_" labels "->" labels
static void read_dim_labels(Scanner *scanner, tenon_convolution *convolution) {
    convolution->input_dims = read_labels(scanner, "bf");
    scan_expect(scanner, '_');
    convolution->kernel_dims = read_labels(scanner, "oi");
    scan_expect(scanner, '-');
    scan_expect(scanner, '>');
    convolution->output_dims = read_labels(scanner, "bf");
}

static int64_t read_direction(Scanner *scanner) {
    for (int i = 0; i < COUNT_OF(direction_names); i++)
        if (scan_accept_word(scanner, direction_names[i]))
            return i;
    scan_expected(scanner, "EQ, NE, LT, LE, GT or GE");
}

// Any type of comparison but the total order only repeats what the operands' type says.
static bool read_is_total_order(Scanner *scanner, const Instruction *instruction) {
    if (scan_accept_word(scanner, "TOTALORDER"))
        return true;
    const ShapeTree *first = instruction->operands.count ? instruction->operands.at[0]->tree : NULL;
    tenon_type type = first && first->leaf_count ? first->leaves[0].type : TENON_F32;
    const char *own = type_is_inexact(type)  ? "FLOAT"
                      : type_is_signed(type) ? "SIGNED"
                                             : "UNSIGNED";
    if (!scan_accept_word(scanner, own))
        scan_expected(scanner, arena_format(scanner->arena, "%s or TOTALORDER", own));
    return false;
}

static void read_slice_sizes(Scanner *scanner, const ShapeTree *result) {
    Scanner place = *scanner;
    Ints sizes = read_integer_list(scanner);
    if (result->leaf_count == 1 && !ints_equal(sizes, shape_dims(result->leaves[0])))
        scan_fail(&place, TENON_INVALID, "expected the sizes of %s", SHAPE_TEXT(result->leaves[0]));
}

static bool read_own_syntax(Scanner *scanner, Instruction *instruction, Word key) {
    tenon_op op = instruction->op;
    AnyAttributes *attributes = instruction->attributes;
    bool has_window = op == TENON_OP_REDUCE_WINDOW || op == TENON_OP_SELECT_AND_SCATTER ||
                      op == TENON_OP_CONVOLUTION;
    if (op == TENON_OP_COMPARE && word_is(key, "direction"))
        attributes->compare.direction = read_direction(scanner);
    else if (op == TENON_OP_COMPARE && word_is(key, "type"))
        attributes->compare.total_order = read_is_total_order(scanner, instruction);
    else if (op == TENON_OP_SLICE && word_is(key, "slice"))
        attributes->slice = read_slice(scanner, instruction->tree);
    else if (op == TENON_OP_DYNAMIC_SLICE && word_is(key, "dynamic_slice_sizes"))
        read_slice_sizes(scanner, instruction->tree);
    else if (op == TENON_OP_PAD && word_is(key, "padding"))
        attributes->padding = read_padding(scanner);
    else if (has_window && word_is(key, "window"))
        attributes->window = read_window(scanner);
    else if (op == TENON_OP_CONVOLUTION && word_is(key, "dim_labels"))
        read_dim_labels(scanner, &attributes->convolution);
    else if (op == TENON_NO_OP && word_is(key, "index"))
        instruction->index = scan_integer(scanner);
    else if (op == TENON_OP_CUSTOM_CALL && word_is(key, "custom_call_target"))
        instruction->call.target = scan_string(scanner);
    else if (op == TENON_OP_CUSTOM_CALL && word_is(key, "custom_call_has_side_effect"))
        instruction->call.has_effects = read_flag(scanner);
    else if (op == TENON_OP_CUSTOM_CALL && word_is(key, "backend_config"))
        read_call_config(scanner, &instruction->call);
    else
        return false;
    return true;
}

static void read_body_name(HloReader *reader, Instruction *instruction, int position) {
    Scanner place = reader->scanner;
    Word name = read_name(&reader->scanner);
    const Computation *callee = table_find(&reader->computations, hash_word(name), has_name, &name);
    if (!callee)
        scan_expected(&place, "the name of an earlier computation");
    if (callee->depth >= MAX_NESTING)
        scan_fail(&place, TENON_UNSUPPORTED, "computations nest more than %d deep", MAX_NESTING);
    reader->current->depth = MAX(reader->current->depth, callee->depth + 1);
    while (instruction->bodies.count <= position)
        PUSH(reader->arena, instruction->bodies, NULL);
    instruction->bodies.at[position] = callee->graph;
}

static bool read_bodies(HloReader *reader, Instruction *instruction, Word key) {
    static const struct {
        const char *key;
        int position;
    } keys[] = {{"to_apply", 0}, {"calls", 0},   {"condition", 0},        {"body", 1},
                {"select", 0},   {"scatter", 1}, {"true_computation", 0}, {"false_computation", 1}};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        if (word_is(key, keys[i].key)) {
            read_body_name(reader, instruction, keys[i].position);
            return true;
        }
    }
    if (!word_is(key, "branch_computations") && !word_is(key, "called_computations"))
        return false;
    scan_expect(&reader->scanner, '{');
    for (int i = 0; scan_list_continues(&reader->scanner, i, '}'); i++)
        read_body_name(reader, instruction, i);
    return true;
}

// Those that cannot change a result. Any other might, so it is refused.
static bool is_ignorable(Word key) {
    static const char *const keys[] = {
        "algorithm",
        "backend_config",
        "control-predecessors",
        "frontend_attributes",
        "indices_are_sorted",
        "infeed_config",
        "is_composite",
        "is_stable",
        "kind",
        "operand_precision",
        "origin",
        "parameter_replication",
        "result_accuracy",
        "sharding",
        "statistics",
        "outfeed_config",
        "outfeed_shape",
        "output_to_operand_aliasing",
    };
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (word_is(key, keys[i]))
            return true;
    return false;
}

static AnyAttributes *default_attributes(Arena *arena, tenon_op op) {
    if (op_fields(op)->kind == FIELD_END)
        return NULL;
    AnyAttributes *attributes = NEW(arena, AnyAttributes);
    if (op == TENON_OP_CONVOLUTION)
        attributes->convolution.feature_groups = attributes->convolution.batch_groups = 1;
    if (op == TENON_OP_TOP_K)
        attributes->top_k.largest = true;
    if (op == TENON_OP_COMPARE)
        attributes->compare.direction = -1;
    return attributes;
}

enum { MAX_ATTRIBUTES = 64 };

static Word read_new_key(Scanner *scanner, Word *seen, int count) {
    Scanner place = *scanner;
    if (count == MAX_ATTRIBUTES)
        scan_fail(&place, TENON_INVALID, "expected at most %d attributes", MAX_ATTRIBUTES);
    seen[count] = scan_word(scanner, "an attribute");
    for (int i = 0; i < count; i++)
        if (has_name(&seen[i], &seen[count]))
            scan_fail(&place, TENON_INVALID, "'%.*s' is given twice", WORD_TEXT(seen[i]));
    return seen[count];
}

// attributes = ("," key "=" value)*
void read_attributes(HloReader *reader, Instruction *instruction) {
    Scanner *scanner = &reader->scanner;
    instruction->attributes = default_attributes(reader->arena, instruction->op);
    Word seen[MAX_ATTRIBUTES];
    for (int count = 0; scan_accept(scanner, ','); count++) {
        Scanner place = *scanner;
        Word key = read_new_key(scanner, seen, count);
        scan_expect(scanner, '=');
        if (read_field(scanner, instruction, key) || read_own_syntax(scanner, instruction, key) ||
            read_bodies(reader, instruction, key))
            continue;
        if (word_is(key, "metadata"))
            read_metadata(reader, instruction);
        else if (is_ignorable(key) || instruction->op == TENON_OP_CUSTOM_CALL ||
                 word_is(instruction->opcode, "send-done"))
            scan_skip_value(scanner);
        else
            scan_expected(&place, arena_format(reader->arena, "an attribute of %.*s",
                                               WORD_TEXT(instruction->opcode)));
    }
    if (instruction->op == TENON_OP_COMPARE && instruction->attributes->compare.direction < 0)
        scan_fail(&instruction->place, TENON_INVALID, "compare: expected a direction");
    if (instruction->bodies.count > 0 && !instruction->bodies.at[0])
        scan_fail(&instruction->place, TENON_INVALID, "%.*s: expected two computations, found one",
                  WORD_TEXT(instruction->opcode));
}
