// The reader of jax.export files.
//
// The module's main takes the index of a platform, if there are several, and then only those
// arguments that it uses. The program that is read takes just what the user passed to export.

#include "read/mlir/jax_export.h"

#include <inttypes.h>
#include <string.h>

#include "ir/builder.h"
#include "read/mlir/flatbuffer.h"
#include "read/mlir/tree.h"

// The slots of the schema's tables Exported and AbstractValue.
enum {
    EXPORTED_INPUTS = 3,
    EXPORTED_OLD_DEVICE_COUNT = 6,
    EXPORTED_PLATFORMS = 9,
    EXPORTED_ORDERED_EFFECTS = 10,
    EXPORTED_MODULE = 13,
    EXPORTED_CONVENTION = 14,
    EXPORTED_KEPT_INPUTS = 15,
    EXPORTED_DEVICE_COUNT = 18,
    EXPORTED_UNIQUE_VALUES = 19,
    EXPORTED_INPUT_INDICES = 22,
};
enum { VALUE_SHAPE = 1, VALUE_TYPE = 2 };

enum { OLDEST_CONVENTION = 9, NEWEST_CONVENTION = 10 };

// By the schema's codes. An array of random keys is passed as its data, which has a further
// dimension.
static const struct {
    const char *name;
    int key_words;
} element_types[] = {
    {"i1"},
    {"i8"},
    {"i16"},
    {"i32"},
    {"i64"},
    {"ui8"},
    {"ui16"},
    {"ui32"},
    {"ui64"},
    {"f16"},
    {"f32"},
    {"f64"},
    {"complex<f32>"},
    {"complex<f64>"},
    {"bf16"},
    {"i4"},
    {"ui4"},
    {"f8E4M3B11FNUZ"},
    {"f8E4M3FN"},
    {"f8E4M3FNUZ"},
    {"f8E5M2"},
    {"f8E5M2FNUZ"},
    {"i1"} /* float0 */,
    {"f8E4M3"},
    {"f8E3M4"},
    {"f8E8M0FNU"},
    {"f4E2M1FN"},
    {"ui32", 2},
    {"ui32", 4},
    {"ui32", 4},
};

// It has no magic number. It starts with the small, aligned offset of its root, as no text does.
bool is_jax_export(const char *bytes, size_t size) {
    uint32_t root = 0;
    if (size >= sizeof root)
        memcpy(&root, bytes, sizeof root);
    return root >= 8 && root < 1024 && root % 4 == 0;
}

static Word take_text(Cursor *cursor) {
    FlatVector text = take_flat_vector(cursor, 1);
    return (Word){cursor_bytes(&text.items), text.count};
}

// A dimension is written as text, since it may be an expression.
static int64_t take_dimension(Cursor *cursor) {
    Cursor place = *cursor;
    Word text = take_text(cursor);
    char digits[24] = "";
    memcpy(digits, text.text, MIN(text.length, sizeof digits - 1));
    int64_t size;
    if (!element_parse(TENON_S64, digits, &size))
        cursor_fail(&place, TENON_UNSUPPORTED,
                    "the symbolic dimension '%.*s' is not supported; export the program with "
                    "fixed shapes",
                    WORD_TEXT(text));
    return size;
}

static Shape read_shape(Arena *arena, Cursor item) {
    FlatTable value = take_flat_table(&item);
    uint64_t code = flat_integer(value, VALUE_TYPE, 1);
    if (code >= COUNT_OF(element_types))
        cursor_fail(&value.start, TENON_UNSUPPORTED,
                    "JAX's element type number %" PRIu64 " is not supported", code);
    tenon_type type;
    if (!mlir_element_type(mlir_named_type(arena, element_types[code].name), &type))
        cursor_fail(&value.start, TENON_UNSUPPORTED, "the type '%s' is not supported",
                    element_types[code].name);
    FlatVector sizes = flat_vector(value, VALUE_SHAPE, FLAT_OFFSET_SIZE);
    if (sizes.count > TENON_MAX_RANK)
        cursor_fail(&value.start, TENON_UNSUPPORTED, "a rank above %d is not supported",
                    TENON_MAX_RANK);
    VECTOR(int64_t) dims = {0};
    for (size_t i = 0; i < sizes.count; i++)
        PUSH(arena, dims, take_dimension(&sizes.items));
    if (element_types[code].key_words > 0)
        PUSH(arena, dims, element_types[code].key_words);
    Shape shape = {type, dims.count, dims.at};
    if (shape_problem(shape))
        cursor_fail(&value.start, TENON_INVALID, "%s: %s", SHAPE_TEXT(shape), shape_problem(shape));
    return shape;
}

// Newer files list each abstract value once, and refer to it by index.
static void add_inputs(Builder *builder, FlatTable exported) {
    FlatVector indices = flat_vector(exported, EXPORTED_INPUT_INDICES, 4);
    bool is_indexed = indices.count > 0;
    FlatVector values = flat_vector(exported, is_indexed ? EXPORTED_UNIQUE_VALUES : EXPORTED_INPUTS,
                                    FLAT_OFFSET_SIZE);
    for (size_t i = 0; i < (is_indexed ? indices.count : values.count); i++) {
        uint64_t index = is_indexed ? take_unsigned(&indices.items, 4) : i;
        build_parameter(builder, read_shape(builder->arena, flat_item(values, index)));
    }
}

// The platform only chooses among lowerings, and any of them runs on any device. The first name in
// the alphabet is taken, which puts the host before the GPUs, and those before the TPU.
static int choose_platform(FlatTable exported) {
    FlatVector platforms = flat_vector(exported, EXPORTED_PLATFORMS, FLAT_OFFSET_SIZE);
    if (platforms.count < 2)
        return NO_PLATFORM;
    if (platforms.count > MAX_PLATFORMS)
        cursor_fail(&platforms.items, TENON_UNSUPPORTED, "more than %d platforms are not supported",
                    MAX_PLATFORMS);
    int chosen = 0;
    Word first = take_text(&platforms.items);
    for (int i = 1; i < (int)platforms.count; i++) {
        Word name = take_text(&platforms.items);
        if (memcmp(name.text, first.text, MIN(name.length, first.length)) < 0) {
            chosen = i;
            first = name;
        }
    }
    return chosen;
}

static void check_supported(FlatTable exported) {
    const Cursor *place = &exported.start;
    uint64_t convention = flat_integer(exported, EXPORTED_CONVENTION, 2);
    if (convention < OLDEST_CONVENTION || convention > NEWEST_CONVENTION)
        cursor_fail(place, TENON_UNSUPPORTED,
                    "JAX's calling convention %" PRIu64 " is not supported; Tenon reads %d to %d",
                    convention, OLDEST_CONVENTION, NEWEST_CONVENTION);
    if (flat_integer(exported, EXPORTED_DEVICE_COUNT, 4) > 1 ||
        flat_integer(exported, EXPORTED_OLD_DEVICE_COUNT, 2) > 1)
        cursor_fail(place, TENON_UNSUPPORTED, "a program for several devices is not supported");
    if (flat_vector(exported, EXPORTED_ORDERED_EFFECTS, FLAT_OFFSET_SIZE).count > 0)
        cursor_fail(place, TENON_UNSUPPORTED, "a program with ordered effects is not supported");
}

// The operands of main. The first is there only to be ignored, if it is the platform's index.
static ValueVector choose_operands(Builder *builder, FlatTable exported, Graph *callee,
                                   bool has_platform) {
    ValueVector operands = {0};
    if (has_platform)
        PUSH(builder->arena, operands, build_zeros(builder, callee->parameters[0]->shape));
    FlatVector kept = flat_vector(exported, EXPORTED_KEPT_INPUTS, 2);
    if (kept.count + has_platform != (size_t)callee->parameter_count)
        cursor_fail(&kept.items, TENON_INVALID, "expected %d arguments to be kept, found %zu",
                    callee->parameter_count - has_platform, kept.count);
    for (int previous = -1; operands.count < callee->parameter_count;) {
        Cursor place = kept.items;
        int index = check_index(&place, take_unsigned(&kept.items, 2), builder->parameters.count,
                                "argument");
        Value *argument = builder->parameters.at[index];
        Shape expected = callee->parameters[operands.count]->shape;
        if (index <= previous || !shape_equal(argument->shape, expected))
            cursor_fail(&place, TENON_INVALID, "expected the next argument that is %s",
                        SHAPE_TEXT(expected));
        PUSH(builder->arena, operands, argument);
        previous = index;
    }
    return operands;
}

// The same ports, with the parameters in the places of the operands.
static Module move_ports(const Builder *builder, const Module *inner, ValueVector operands) {
    Arena *arena = builder->arena;
    tenon_port *parameters = NEW_ARRAY(arena, tenon_port, builder->parameters.count);
    tenon_port *results = COPY_ARRAY(arena, tenon_port, inner->results, inner->entry->result_count);
    for (int i = 0; i < builder->parameters.count; i++)
        parameters[i] = (tenon_port){arena_format(arena, "unused%d", i),
                                     builder->parameters.at[i]->shape, TENON_KEPT, -1};
    for (int i = 0; i < operands.count; i++) {
        const tenon_port *port = &inner->parameters[i];
        bool is_parameter = !operands.at[i]->node;
        if (is_parameter)
            parameters[operands.at[i]->position] = *port;
        if (port->alias >= 0) {
            results[port->alias].alias = is_parameter ? operands.at[i]->position : -1;
            results[port->alias].donation = is_parameter ? port->donation : TENON_KEPT;
        }
    }
    return (Module){.name = inner->name, .parameters = parameters, .results = results};
}

static Graph *finish_with_call(Builder *builder, Graph *callee, ValueVector operands) {
    tenon_node draft = {.op = TENON_OP_CALL,
                        .operand_count = operands.count,
                        .result_count = callee->result_count,
                        .body_count = 1,
                        .operands = operands.at,
                        .results = callee->results,
                        .bodies = COPY_ARRAY(builder->arena, Graph *, &callee, 1)};
    Node *call = build_node(builder, &draft, NULL);
    return builder_finish(builder, call->results, call->result_count);
}

const Module *read_jax_export(Arena *arena, const char *file, const char *bytes, size_t size) {
    Cursor root = {&(BinaryFile){arena, file, bytes}, 0, size};
    FlatTable exported = take_flat_table(&root);
    FlatVector bytecode = flat_vector(exported, EXPORTED_MODULE, 1);
    if (bytecode.count == 0)
        cursor_fail(&exported.start, TENON_INVALID, "expected a program that jax.export wrote");
    check_supported(exported);
    Builder builder = builder_start(arena, "exported");
    add_inputs(&builder, exported);

    size_t start = bytecode.items.at;
    const MlirTree *tree = decode_mlir_bytecode(arena, file, bytes, start, start + bytecode.count);
    int platform = choose_platform(exported);
    const Module *inner = import_mlir(arena, tree, platform);
    ValueVector operands =
        choose_operands(&builder, exported, inner->entry, platform != NO_PLATFORM);
    Module module = move_ports(&builder, inner, operands);
    module.entry = finish_with_call(&builder, inner->entry, operands);
    return COPY_ARRAY(arena, Module, &module, 1);
}
