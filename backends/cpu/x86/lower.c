// A program's instructions as actions: predicates and calls here, and arithmetic in its own files.

#include "cpu/x86/emitter.h"

// ---- Predicates --------------------------------------------------------------------------------

Value plain_value(Emitter *emitter, Datum datum) {
    return datum.mask_bytes ? compute(emitter, VPAND, datum.value, splat(emitter, 1, 1))
                            : datum.value;
}

static Value mask_of(Emitter *emitter, Datum predicate, int bytes) {
    Value mask = predicate.value;
    if (predicate.mask_bytes == 0)
        mask = compute(emitter, VPCMPGTB, mask, splat(emitter, 1, 0));
    if (MAX(predicate.mask_bytes, 1) >= bytes)
        return mask;
    Constant first_of_lane;
    for (int i = 0; i < REGISTER_BYTES; i++)
        first_of_lane.bytes[i] = (uint8_t)(i % 16 / emitter->lane_bytes * emitter->lane_bytes);
    return compute(emitter, VPSHUFB, mask, constant(emitter, &first_of_lane));
}

// Logic on masks leaves a mask. A constant predicate can be one too.
static bool combines_masks(Emitter *emitter, int code, Datum in[3]) {
    if ((code != TENON_OP_AND && code != TENON_OP_OR && code != TENON_OP_XOR) || !in[0].mask_bytes)
        return false;
    if (in[1].is_constant && in[1].bits <= 1)
        in[1] = (Datum){splat(emitter, 8, -in[1].bits), 8};
    return in[1].mask_bytes > 0;
}

// ---- Calls -------------------------------------------------------------------------------------

static void (*library_function(const Isa *isa, const Instruction *instruction))(void) {
    bool is_usual =
        instruction->primitive == &isa->primitives[instruction->code][instruction->type];
    return is_usual ? isa->avx2_functions[instruction->code][instruction->type] : NULL;
}

static bool is_inlined(const Isa *isa, const Instruction *instruction) {
    bool is_own = instruction->type == TENON_F32 &&
                  (instruction->code == TENON_OP_EXP || instruction->code == TENON_OP_TANH);
    return is_own && instruction->primitive == &isa->primitives[instruction->code][TENON_F32];
}

bool calls_library(const Isa *isa, const Instruction *instruction) {
    return library_function(isa, instruction) && !is_inlined(isa, instruction);
}

static Value call(Emitter *emitter, const Instruction *instruction, const Datum in[3],
                  int out_bytes) {
    enum { CELLS = 4, EVEN_ELEMENTS = 0xa0 };
    void (*function)(void) = emitter->is_scalar ? (void (*)(void))instruction->primitive->scalar
                                                : library_function(emitter->isa, instruction);
    if (!function)
        return NO_VALUE;
    Operand cells = take_cells(emitter, CELLS * emitter->copies);
    for (int k = 0; k < (emitter->is_scalar ? 3 : 2); k++) {
        Value operand = in[k].value;
        // What lies above an element might send the function down a slow path.
        if (!emitter->is_scalar && out_bytes < emitter->lane_bytes)
            operand = compute_with(emitter, VPSHUFD, NO_VALUE, operand, EVEN_ELEMENTS);
        Operand cell = cells;
        cell.offset += (k + 1) * REGISTER_BYTES;
        add_action(emitter,
                   (Action){ACTION_STORE, VMOVUPS_STORE, .in = {operand, NO_VALUE, NO_VALUE},
                            NO_IMMEDIATE, cell},
                   CELLS * REGISTER_BYTES);
    }
    Action action = {emitter->is_scalar ? ACTION_CALL_SCALAR : ACTION_CALL_VECTOR,
                     .in = {NO_VALUE, NO_VALUE, NO_VALUE}, NO_IMMEDIATE, cells, function};
    add_action(emitter, action, CELLS * REGISTER_BYTES);
    if (emitter->is_scalar)
        return load_elements(emitter, cells, out_bytes, 1);
    action.kind = ACTION_COMPUTE;
    action.opcode = VMOVUPS_LOAD;
    return add_action(emitter, action, CELLS * REGISTER_BYTES);
}

// ---- Instructions ------------------------------------------------------------------------------

Datum lower(Emitter *emitter, const Instruction *instruction, const Datum given[3], int out_bytes) {
    Datum in[] = {given[0], given[1], given[2]};
    int code = instruction->code;
    tenon_type type = instruction->type;
    if (code == TENON_OP_COPY)
        return in[0];
    if (code == TENON_OP_SELECT) {
        Value mask = mask_of(emitter, in[0], out_bytes);
        Value if_set = plain_value(emitter, in[1]);
        return (Datum){blend(emitter, mask, if_set, plain_value(emitter, in[2]))};
    }
    if (combines_masks(emitter, code, in))
        return (Datum){lower_integer(emitter, code, type, in),
                       MIN(in[0].mask_bytes, in[1].mask_bytes)};

    for (int k = 0; k < 3; k++)
        if (in[k].mask_bytes)
            in[k] = k > 0 && given[k].value == given[0].value
                        ? in[0]
                        : (Datum){plain_value(emitter, in[k])};
    Value value = NO_VALUE;
    if (code == 0)
        value = lower_conversion(emitter, type, instruction->converts_to, in[0].value);
    else if (!is_float(type))
        value = lower_integer(emitter, code, type, in);
    else if (!emitter->isa->from_libm[code][type].scalar || is_inlined(emitter->isa, instruction))
        value = lower_float(emitter, code, size_of(type), in);
    if (value == NO_VALUE)
        return (Datum){call(emitter, instruction, in, out_bytes)};
    return (Datum){value, is_test(code) ? size_of(type) : 0};
}
