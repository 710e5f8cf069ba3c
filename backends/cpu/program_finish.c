// Finishes a program: joins pairs of instructions that have one primitive, and drops dead ones.

#include "cpu/program.h"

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
