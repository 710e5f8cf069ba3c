// Lowers scalar graphs to primitives.

#include "cpu/program.h"

#include <string.h>

static const uint64_t f32_one = 0x3f800000;
static const uint64_t f64_one = 0x3ff0000000000000;

Program *program_create(const Compiler *compiler) {
    Program *program = ALLOCATE(compiler->heap, Program, 1);
    *program = (Program){.heap = compiler->heap, .isa = compiler->isa, .exact = compiler->exact};
    return program;
}

int program_input(Program *program, int bytes, bool is_uniform) {
    APPEND(program->heap, program->variables, program->variable_count,
           (Variable){.bytes = bytes, .is_uniform = is_uniform, .definition = -1, .widened = -1});
    return program->variable_count - 1;
}

int program_constant(Program *program, int bytes, uint64_t bits) {
    int variable = program_input(program, bytes, true);
    program->variables[variable].is_constant = true;
    program->variables[variable].bits = bits;
    return variable;
}

static int add_instruction(Program *program, Instruction instruction, int bytes) {
    bool is_uniform = true;
    for (int i = 0; i < 3; i++) {
        instruction.in[i] = instruction.in[i] < 0 ? instruction.in[0] : instruction.in[i];
        is_uniform = is_uniform && program->variables[instruction.in[i]].is_uniform;
    }
    instruction.out = program_input(program, bytes, is_uniform);
    program->variables[instruction.out].definition = program->instruction_count;
    APPEND(program->heap, program->instructions, program->instruction_count, instruction);
    return instruction.out;
}

// An operand that is not used is given as -1.
int program_emit(Program *program, int code, tenon_type type, int a, int b, int c) {
    if (!program->isa->primitives[code][type].vector)
        type = unsigned_of_size(size_of(type));
    int bytes = is_test(code) ? 1 : code == OP_NARROW_TO_ODD ? 4 : size_of(type);
    const Primitive *primitive = &program->isa->from_libm[code][type];
    if (!program->exact || !primitive->vector)
        primitive = &program->isa->primitives[code][type];
    return add_instruction(program, (Instruction){primitive, code, type, 0, {a, b, c}}, bytes);
}

int program_spread(Program *program, int variable) {
    int copy = program_emit(program, TENON_OP_COPY,
                            unsigned_of_size(program->variables[variable].bytes), variable, -1, -1);
    program->variables[copy].is_uniform = false;
    return copy;
}

// ---- Conversions -------------------------------------------------------------------------------

static bool is_narrow(tenon_type type) {
    return type == TENON_F16 || type == TENON_BF16;
}

static int emit_conversion(Program *program, int variable, tenon_type from, tenon_type to) {
    const Primitive *primitive = &program->isa->conversions[from][to];
    const Variable *source = &program->variables[variable];
    if (source->is_constant) {
        uint64_t bits = 0;
        primitive->scalar(&bits, &source->bits, &source->bits, &source->bits);
        return program_constant(program, size_of(to), bits);
    }
    return add_instruction(program, (Instruction){primitive, 0, from, 0, {variable, -1, -1}, to},
                           size_of(to));
}

int program_widen(Program *program, int variable, tenon_type type) {
    if (!is_narrow(type) || program->variables[variable].bytes == 4)
        return variable;
    if (program->variables[variable].widened < 0) {
        int widened = emit_conversion(program, variable, type, TENON_F32);
        program->variables[variable].widened = widened;
    }
    return program->variables[variable].widened;
}

int program_narrow(Program *program, int variable, tenon_type type) {
    bool is_wide = is_narrow(type) && program->variables[variable].bytes == 4;
    return is_wide ? emit_conversion(program, variable, TENON_F32, type) : variable;
}

static int convert(Program *program, int variable, tenon_type from, tenon_type to) {
    variable = program_widen(program, variable, from);
    from = computing_type(from);
    if (to == TENON_PRED)
        return program_emit(program, OP_NE, from, variable,
                            program_constant(program, size_of(from), 0), -1);
    if (is_narrow(to)) {
        // Rounding to f32 on the way must not decide a tie.
        if (from != TENON_F32 && size_of(from) >= 4)
            variable = program_emit(program, OP_NARROW_TO_ODD, TENON_F64,
                                    convert(program, variable, from, TENON_F64), -1, -1);
        else
            variable = convert(program, variable, from, TENON_F32);
        return program_narrow(program, variable, to);
    }
    bool between_integers = !is_float(from) && !is_float(to);
    if (from == to || (between_integers && size_of(from) == size_of(to)))
        return variable;
    return emit_conversion(program, variable, from,
                           between_integers ? unsigned_of_size(size_of(to)) : to);
}

// ---- Operations --------------------------------------------------------------------------------

int program_order_key(Program *program, int variable, tenon_type type) {
    variable = program_widen(program, variable, type);
    type = computing_type(type);
    if (is_float(type))
        return program_emit(program, OP_ORDER_KEY, type, variable, -1, -1);
    int bytes = size_of(type);
    tenon_type bits = unsigned_of_size(bytes);
    if (is_signed(type))
        variable =
            program_emit(program, TENON_OP_XOR, bits, variable,
                         program_constant(program, bytes, UINT64_C(1) << (8 * bytes - 1)), -1);
    return bytes < 4 ? emit_conversion(program, variable, bits, TENON_U32) : variable;
}

static int compare(Program *program, const tenon_compare *how, tenon_type type, int a, int b) {
    if (how->total_order && is_float(type)) {
        a = program_order_key(program, a, type);
        b = program_order_key(program, b, type);
        type = unsigned_of_size(size_of(type));
    }
    static const int codes[] = {[TENON_EQ] = OP_EQ, [TENON_NE] = OP_NE, [TENON_LT] = OP_LT,
                                [TENON_LE] = OP_LE, [TENON_GT] = OP_LT, [TENON_GE] = OP_LE};
    bool swaps = how->direction == TENON_GT || how->direction == TENON_GE;
    return program_emit(program, codes[how->direction], type, swaps ? b : a, swaps ? a : b, -1);
}

// exp(-x) overflows where the result is subnormal, so exact mode has exp(min(x, 0)) above the line
// and exp(-|x|) below it.
static int logistic(Program *program, tenon_type type, int x) {
    int one = program_constant(program, size_of(type), type == TENON_F32 ? f32_one : f64_one);
    int above = one;
    if (program->exact) {
        int zero = program_constant(program, size_of(type), 0);
        above = program_emit(program, TENON_OP_EXP, type,
                             program_emit(program, TENON_OP_MINIMUM, type, x, zero, -1), -1, -1);
        x = program_emit(program, TENON_OP_ABS, type, x, -1, -1);
    }
    int power = program_emit(program, TENON_OP_EXP, type,
                             program_emit(program, TENON_OP_NEGATE, type, x, -1, -1), -1, -1);
    return program_emit(program, TENON_OP_DIVIDE, type, above,
                        program_emit(program, TENON_OP_ADD, type, power, one, -1), -1);
}

// These look at an operand's bits. Where arithmetic takes a subnormal for zero they would be right
// for neither, so a multiplication by one flushes it first.
static bool mistakes_subnormals(tenon_op op) {
    return op == TENON_OP_CBRT || op == TENON_OP_LOG || op == TENON_OP_LOG2 ||
           op == TENON_OP_POWER || op == TENON_OP_ATAN2 || op == TENON_OP_SIGN;
}

static int flushed(Program *program, tenon_type type, int x) {
    if (program->exact || !is_float(type))
        return x;
    int one = program_constant(program, size_of(type), type == TENON_F32 ? f32_one : f64_one);
    return program_emit(program, TENON_OP_MULTIPLY, type, x, one, -1);
}

static int with_number(Program *program, int code, tenon_type type, int x, uint32_t number) {
    return program_emit(program, code, type, x, program_constant(program, 4, number), -1);
}

// By a multiplication, as Granlund and Montgomery showed. The divisor is from 2 to 2^31 - 1.
static int quotient_of(Program *program, tenon_type type, int x, uint32_t divisor) {
    int places = 32 - __builtin_clz(divisor - 1);
    if (type == TENON_U32) {
        uint64_t factor = (((UINT64_C(1) << places) - divisor) << 32) / divisor + 1;
        int high = with_number(program, TENON_OP_MULTIPLY_HIGH, type, x, (uint32_t)factor);
        int half = with_number(program, TENON_OP_SHIFT_RIGHT, type,
                               program_emit(program, TENON_OP_SUBTRACT, type, x, high, -1), 1);
        return with_number(program, TENON_OP_SHIFT_RIGHT, type,
                           program_emit(program, TENON_OP_ADD, type, high, half, -1), places - 1);
    }
    uint64_t factor = (UINT64_C(1) << (31 + places)) / divisor + 1;
    int high = with_number(program, TENON_OP_MULTIPLY_HIGH, type, x, (uint32_t)factor);
    int below = with_number(program, TENON_OP_SHIFT_SIGNED, type,
                            program_emit(program, TENON_OP_ADD, type, high, x, -1), places - 1);
    return program_emit(program, TENON_OP_SUBTRACT, type, below,
                        with_number(program, TENON_OP_SHIFT_SIGNED, type, x, 31), -1);
}

static int divide(Program *program, tenon_op op, tenon_type type, int x, int y) {
    Variable divisor = program->variables[y];
    if ((type != TENON_S32 && type != TENON_U32) || !divisor.is_constant || divisor.bits < 2 ||
        divisor.bits > INT32_MAX)
        return program_emit(program, op, type, x, y, -1);
    int quotient = quotient_of(program, type, x, (uint32_t)divisor.bits);
    if (op == TENON_OP_DIVIDE)
        return quotient;
    return program_emit(program, TENON_OP_SUBTRACT, type, x,
                        program_emit(program, TENON_OP_MULTIPLY, type, quotient, y, -1), -1);
}

// The operands are in the computing type of `own`.
static int compute(Program *program, const tenon_node *node, tenon_type own, const int in[3]) {
    tenon_type type = computing_type(own);
    switch (node->op) {
    case TENON_OP_COMPARE:
        return compare(program, node->compare, type, in[0], in[1]);
    case TENON_OP_LOGISTIC:
        return logistic(program, type, in[0]);
    case TENON_OP_DIVIDE:
    case TENON_OP_REMAINDER:
        return divide(program, node->op, type, in[0], in[1]);
    case TENON_OP_CLAMP:
        return program_emit(program, TENON_OP_MINIMUM, type,
                            program_emit(program, TENON_OP_MAXIMUM, type, in[1], in[0], -1), in[2],
                            -1);
    case TENON_OP_ABS:
        return is_float(type) || is_signed(type)
                   ? program_emit(program, TENON_OP_ABS, type, in[0], -1, -1)
                   : in[0];
    default:
        if (own == TENON_PRED && node->op == TENON_OP_NOT)
            return program_emit(program, TENON_OP_XOR, type, in[0], program_constant(program, 1, 1),
                                -1);
        tenon_op op = own == TENON_PRED ? predicate_op(node->op) : node->op;
        return program_emit(program, op, type, in[0], in[1], in[2]);
    }
}

static int lower_node(Program *program, const tenon_node *node, const int *variables) {
    tenon_type result = node->results[0]->shape.type;
    if (node->op == TENON_OP_CONSTANT) {
        uint64_t bits = 0;
        memcpy(&bits, node->literal, size_of(result));
        return program_constant(program, size_of(result), bits);
    }
    int first = variables[node->operands[0]->id];
    tenon_type type = node->operands[node->operand_count - 1]->shape.type;
    if (node->op == TENON_OP_CONVERT)
        return convert(program, first, type, result);
    if (node->op == TENON_OP_BITCAST || node->op == TENON_OP_COPY) {
        int bits = program_narrow(program, first, type);
        // As bits of another narrow float, it must not share the first one's widening.
        return is_narrow(result) ? program_emit(program, TENON_OP_COPY, TENON_U16, bits, -1, -1)
                                 : bits;
    }
    int in[3] = {-1, -1, -1};
    for (int i = 0; i < node->operand_count; i++)
        in[i] =
            program_widen(program, variables[node->operands[i]->id], node->operands[i]->shape.type);
    for (int i = 0; mistakes_subnormals(node->op) && i < node->operand_count; i++)
        in[i] = flushed(program, computing_type(type), in[i]);
    int variable = compute(program, node, type, in);
    return program->exact ? program_narrow(program, variable, result) : variable;
}

const int *program_apply(Program *program, const tenon_graph *graph, const int *arguments) {
    int *variables = ALLOCATE(program->heap, int, graph->value_count);
    for (int i = 0; i < graph->parameter_count; i++)
        variables[graph->parameters[i]->id] = arguments[i];
    for (int i = 0; i < graph->node_count; i++)
        variables[graph->nodes[i]->results[0]->id] =
            lower_node(program, graph->nodes[i], variables);
    return variables;
}

// ---- Finishing ---------------------------------------------------------------------------------

static int *count_uses(const Program *program, const int *outputs, int count) {
    int *uses = ALLOCATE(program->heap, int, program->variable_count);
    for (int i = 0; i < count; i++)
        uses[outputs[i]]++;
    for (int i = program->instruction_count - 1; i >= 0; i--) {
        const Instruction *instruction = &program->instructions[i];
        for (int k = 0; uses[instruction->out] > 0 && k < 3; k++)
            uses[instruction->in[k]] += k == 0 || instruction->in[k] != instruction->in[0];
    }
    return uses;
}

// The instruction that makes the variable for one user alone, if it has this code.
static const Instruction *sole_source(const Program *program, const int *uses, int variable,
                                      int code, tenon_type type) {
    int definition = program->variables[variable].definition;
    const Instruction *source =
        definition < 0 || uses[variable] != 1 ? NULL : &program->instructions[definition];
    return source && source->code == code && source->type == type ? source : NULL;
}

static void replace(const Program *program, Instruction *instruction, int code, int a, int b,
                    int c) {
    *instruction = (Instruction){&program->isa->primitives[code][instruction->type],
                                 code,
                                 instruction->type,
                                 instruction->out,
                                 {a, b, c}};
}

static void join_product(const Program *program, const int *uses, Instruction *sum) {
    for (int side = 0; side < 2 && sum->in[0] != sum->in[1]; side++) {
        const Instruction *product =
            sole_source(program, uses, sum->in[side], TENON_OP_MULTIPLY, sum->type);
        if (!product || program->variables[product->out].is_uniform)
            continue;
        int code = sum->code == TENON_OP_ADD ? OP_MULTIPLY_ADD
                   : side == 0               ? OP_MULTIPLY_SUBTRACT
                                             : OP_SUBTRACT_PRODUCT;
        replace(program, sum, code, product->in[0], product->in[1], sum->in[!side]);
        return;
    }
}

static void join_rotation(const Program *program, const int *uses, Instruction *both) {
    const Instruction *left =
        sole_source(program, uses, both->in[0], TENON_OP_SHIFT_LEFT, TENON_U32);
    const Instruction *right =
        sole_source(program, uses, both->in[1], TENON_OP_SHIFT_RIGHT, TENON_U32);
    if (!left || !right || left->in[0] != right->in[0])
        return;
    const Variable *up = &program->variables[left->in[1]];
    const Variable *down = &program->variables[right->in[1]];
    if (up->is_constant && down->is_constant && up->bits > 0 && down->bits > 0 &&
        up->bits + down->bits == 32)
        replace(program, both, OP_ROTATE_LEFT, left->in[0], left->in[1], right->in[1]);
}

void program_finish(Program *program, const int *outputs, int count) {
    const int *uses = count_uses(program, outputs, count);
    for (int i = 0; i < program->instruction_count; i++) {
        Instruction *instruction = &program->instructions[i];
        bool sums = instruction->code == TENON_OP_ADD || instruction->code == TENON_OP_SUBTRACT;
        if (sums && is_float(instruction->type) && !program->exact)
            join_product(program, uses, instruction);
        else if (instruction->code == TENON_OP_OR && instruction->type == TENON_U32)
            join_rotation(program, uses, instruction);
    }
    uses = count_uses(program, outputs, count);
    int kept = 0;
    for (int i = 0; i < program->instruction_count; i++) {
        Instruction instruction = program->instructions[i];
        program->variables[instruction.out].definition = uses[instruction.out] ? kept : -1;
        if (uses[instruction.out])
            program->instructions[kept++] = instruction;
    }
    program->instruction_count = kept;
}
