// Makes a vector stage: its box, its routines, its memory and its tasks.

#include <math.h>
#include <string.h>

#include "cpu/vector/vector.h"

// What the registers in use at once should fit in.
enum { REGISTER_FILE_BYTES = 20 << 10, TASKS_PER_WORKER = 4 };

static int64_t box_capacity(const Nest *nest) {
    const tenon_loop *loop = nest->loop;
    int operations = loop->body->node_count + (loop->combiner ? loop->combiner->node_count : 0);
    int registers = MIN((operations + 1) / 2, 4) + MIN(loop->load_count, 8) / 2 + loop->store_count;
    int widest = 4;
    for (int i = 0; i < loop->load_count + loop->store_count; i++)
        widest = MAX(widest, nest->loads[i].bytes);
    int64_t capacity = MAX_BOX_POINTS;
    while (capacity > 128 && capacity * registers * widest > REGISTER_FILE_BYTES)
        capacity /= 2;
    return capacity;
}

static uint64_t identity_of(tenon_op op, tenon_type type) {
    if (is_float(type)) {
        double value = op == TENON_OP_ADD        ? -0.0
                       : op == TENON_OP_MULTIPLY ? 1
                       : op == TENON_OP_MAXIMUM  ? -INFINITY
                                                 : INFINITY;
        uint64_t bits = 0;
        memcpy(&bits, type == TENON_F32 ? (void *)&(float){(float)value} : &value, size_of(type));
        return bits;
    }
    uint64_t sign = is_signed(type) ? UINT64_C(1) << (8 * size_of(type) - 1) : 0;
    if (op == TENON_OP_MAXIMUM)
        return sign;
    return op == TENON_OP_MINIMUM ? ~sign
           : op == TENON_OP_AND   ? UINT64_MAX
                                  : op == TENON_OP_MULTIPLY;
}

static void find_fold(const Compiler *compiler, VectorStage *stage) {
    const tenon_loop *loop = stage->nest.loop;
    tenon_type own = stage->nest.stores->type;
    tenon_type type = computing_type(own);
    tenon_op op = loop->combiner ? tenon_simple_combiner(loop->combiner) : TENON_NO_OP;
    // A scatter combines into memory, and exactness asks for rounding at every step.
    bool keeps_own_type = compiler->exact || loop->kind == TENON_LOOP_SCATTER;
    if (op == TENON_NO_OP || type > TENON_F64)
        return;
    op = own == TENON_PRED ? predicate_op(op) : op;
    if (is_signed(type) && op != TENON_OP_MAXIMUM && op != TENON_OP_MINIMUM)
        type = unsigned_of_size(size_of(type));
    if (compiler->isa->folds[op][type].rows && (!keeps_own_type || size_of(own) == size_of(type)))
        stage->fold = &compiler->isa->folds[op][type];
    stage->has_identity = true;
    stage->identity = identity_of(op, type);
    stage->folding = (Instruction){&compiler->isa->primitives[op][type], op, type};
}

// ---- Routines ----------------------------------------------------------------------------------

typedef struct Draft {
    VectorStage *stage;
    Program *program;
    int count;      // of the loop's stores
    int *variables; // the totals so far and then the new values; as the combiner takes them
} Draft;

static Draft start_draft(const Compiler *compiler, VectorStage *stage) {
    int count = stage->nest.loop->store_count;
    return (Draft){stage, program_create(compiler), count,
                   ALLOCATE(compiler->heap, int, 2 * (size_t)count)};
}

static tenon_type stored_type(const Draft *draft, int store) {
    return draft->stage->nest.stores[store % draft->count].type;
}

// Totals are kept in the computing type, except by a scatter, whose totals are in memory.
static int as_total(const Draft *draft, int variable, int store) {
    bool in_memory = draft->stage->nest.loop->initial == NULL;
    return (in_memory ? program_narrow : program_widen)(draft->program, variable,
                                                        stored_type(draft, store));
}

static void add_total_inputs(const Draft *draft, int count) {
    bool in_memory = draft->stage->nest.loop->initial == NULL;
    for (int i = 0; i < count; i++) {
        tenon_type type = stored_type(draft, i);
        draft->variables[i] =
            program_input(draft->program, size_of(in_memory ? type : computing_type(type)), false);
    }
}

// Each new total gets a register of its own, so that none is lost as the old ones are replaced.
static void apply_combiner(const Draft *draft, int *outputs) {
    const tenon_graph *combiner = draft->stage->nest.loop->combiner;
    int first_new = draft->program->variable_count;
    const int *values = program_apply(draft->program, combiner, draft->variables);
    for (int i = 0; i < draft->count; i++) {
        outputs[i] = as_total(draft, values[combiner->results[i]->id], i);
        bool is_own = outputs[i] >= first_new && !draft->program->variables[outputs[i]].is_uniform;
        for (int k = 0; k < i; k++)
            is_own = is_own && outputs[k] != outputs[i];
        if (!is_own)
            outputs[i] = program_spread(draft->program, outputs[i]);
    }
}

static const Routine *finish_draft(const Draft *draft, int input_count, const int *outputs,
                                   int output_count) {
    return routine_create(draft->program, input_count, outputs, output_count,
                          draft->stage->register_points, &draft->stage->stage.scratch_bytes);
}

static const Routine *compile_combiner(const Compiler *compiler, VectorStage *stage) {
    Draft draft = start_draft(compiler, stage);
    add_total_inputs(&draft, 2 * draft.count);
    int *outputs = ALLOCATE(compiler->heap, int, draft.count);
    apply_combiner(&draft, outputs);
    return finish_draft(&draft, 2 * draft.count, outputs, draft.count);
}

static int spread_if_uniform(Program *program, int variable) {
    return program->variables[variable].is_uniform ? program_spread(program, variable) : variable;
}

// The two factors, if the variable is a product that the fold could do itself.
static bool find_factors(const Draft *draft, int variable, int factors[2]) {
    const VectorStage *stage = draft->stage;
    Program *program = draft->program;
    tenon_type type = computing_type(stored_type(draft, 0));
    int definition = program->variables[variable].definition;
    if (stage->method != BY_ROWS || stage->nest.loop->kind == TENON_LOOP_PREFIX || program->exact ||
        definition < 0 || !is_float(type) || stage->fold != &stage->isa->folds[TENON_OP_ADD][type])
        return false;
    Instruction product = program->instructions[definition];
    if (product.code != TENON_OP_MULTIPLY || product.type != type)
        return false;
    for (int i = 0; i < 2; i++)
        factors[i] = spread_if_uniform(program, product.in[i]);
    return true;
}

static const Routine *compile_body(const Compiler *compiler, VectorStage *stage, bool is_native) {
    const tenon_loop *loop = stage->nest.loop;
    Draft draft = start_draft(compiler, stage);
    int *loads = ALLOCATE(compiler->heap, int, loop->load_count);
    for (int i = 0; i < loop->load_count; i++)
        loads[i] = program_input(draft.program, stage->nest.loads[i].bytes,
                                 is_uniform_in(&stage->nest.loads[i], stage->box));
    bool combines =
        is_native ? loop->combiner && stage->finishes : loop->initial && stage->method == BY_LANES;
    if (combines)
        add_total_inputs(&draft, draft.count);
    int input_count = draft.program->variable_count;

    const int *values = program_apply(draft.program, loop->body, loads);
    int *outputs = draft.variables + draft.count;
    for (int i = 0; i < draft.count; i++)
        outputs[i] = as_total(&draft, values[loop->body->results[i]->id], i);
    int factors[2];
    if (combines) {
        apply_combiner(&draft, outputs);
    } else if (is_native) {
        for (int i = 0; i < draft.count; i++) // so that each has a register of its own
            outputs[i] = program_spread(draft.program, outputs[i]);
    } else if (loop->initial && find_factors(&draft, outputs[0], factors)) {
        stage->method = BY_PRODUCT;
        return finish_draft(&draft, input_count, factors, 2);
    }
    for (int i = 0; loop->combiner && i < draft.count; i++)
        outputs[i] = spread_if_uniform(draft.program, outputs[i]);
    return finish_draft(&draft, input_count, outputs, draft.count);
}

// ---- The stage ---------------------------------------------------------------------------------

static Method method_of(const VectorStage *stage) {
    if (is_inner(&stage->nest, stage->box.column_axis))
        return stage->fold ? BY_ROWS : BY_HALVES;
    return is_inner(&stage->nest, stage->box.row_axis) && !stage->finishes ? BY_COLUMNS : BY_LANES;
}

static void count_boxes(VectorStage *stage) {
    const Nest *nest = &stage->nest;
    stage->outer_boxes = stage->inner_boxes = 1;
    for (int axis = 0; axis < nest->rank; axis++) {
        stage->steps[axis] = axis == stage->box.column_axis ? stage->box.columns
                             : axis == stage->box.row_axis  ? stage->box.rows
                                                            : 1;
        *(is_inner(nest, axis) ? &stage->inner_boxes : &stage->outer_boxes) *=
            divide_up(nest->extents[axis], stage->steps[axis]);
    }
}

// With too few outer boxes to go round, a reduction's tasks share each one's inner axes too.
static void share_work(const Compiler *compiler, VectorStage *stage) {
    const Nest *nest = &stage->nest;
    const tenon_loop *loop = nest->loop;
    double work =
        (double)nest_points(nest, 0, nest->rank) * (loop->body->node_count + nest->access_count);
    int64_t wanted = compiler->workers == 1
                         ? 1
                         : (int64_t)MIN(2 * work / (double)compiler->min_shared_work,
                                        compiler->workers * TASKS_PER_WORKER);
    if (wanted > compiler->workers)
        wanted -= wanted % compiler->workers;
    stage->stage.task_count = MAX(MIN(wanted, stage->outer_boxes), 1);
    stage->splits = 1;
    if (stage->stage.run != run_reduce || loop->in_sequence || stage->outer_boxes >= wanted ||
        stage->outer_boxes % compiler->workers == 0)
        return;
    stage->splits = MIN(MIN(wanted, compiler->workers), stage->inner_boxes);
    if (stage->splits == 1)
        return;
    stage->stage.task_count = stage->outer_boxes * stage->splits;
    stage->stage.finish = finish_reduce;
    stage->stage.shared_bytes = stage->stage.task_count * loop->store_count * stage->partial_bytes;
}

static const bool *find_dense_loads(const Compiler *compiler, const VectorStage *stage) {
    bool *dense = ALLOCATE(compiler->heap, bool, stage->nest.loop->load_count);
    bool takes_rows = stage->method == BY_PRODUCT && !is_inner(&stage->nest, stage->box.row_axis);
    for (int i = 0; i < stage->body->output_count; i++) {
        int output = stage->body->outputs[i];
        if (output < stage->nest.loop->load_count)
            dense[output] =
                !takes_rows || stage->nest.loads[output].strides[stage->box.column_axis] != 1;
    }
    return dense;
}

static const size_t *reserve_registers(const Compiler *compiler, VectorStage *stage) {
    size_t *offsets = ALLOCATE(compiler->heap, size_t, stage->nest.loop->store_count);
    for (int i = 0; i < stage->nest.loop->store_count; i++)
        offsets[i] = reserve(&stage->stage.scratch_bytes, stage->partial_bytes);
    return offsets;
}

static int64_t count_register_points(const VectorStage *stage, bool is_native) {
    const Nest *nest = &stage->nest;
    Box box = stage->box;
    if (!is_native || needs_lanes(nest, box, stage->fold != NULL))
        return box.rows * box.columns;
    if (!nest->loop->initial)
        return 1;
    return (is_inner(nest, box.row_axis) ? 1 : box.rows) *
           (is_inner(nest, box.column_axis) ? 1 : box.columns);
}

static const Route *find_routes(const Compiler *compiler, const VectorStage *stage) {
    const Nest *nest = &stage->nest;
    int count = nest->loop->load_count + nest->loop->store_count;
    Route *routes = ALLOCATE(compiler->heap, Route, count);
    for (int i = 0; i < count; i++)
        routes[i] = route_of(nest, &nest->loads[i], stage->box);
    return routes;
}

// NULL if it was to be in machine code, and cannot be.
static const Stage *build_stage(const Compiler *compiler, VectorStage start, Box box,
                                bool is_native) {
    VectorStage *stage = ALLOCATE(compiler->heap, VectorStage, 1);
    *stage = start;
    const Nest *nest = &stage->nest;
    const tenon_loop *loop = nest->loop;
    stage->box = box;
    stage->finishes = is_native && can_finish_natively(nest, box, stage->fold != NULL);
    stage->method = method_of(stage);
    stage->register_points = count_register_points(stage, is_native);
    stage->steps = ALLOCATE(compiler->heap, int64_t, nest->rank);
    count_boxes(stage);
    stage->origins = reserve(&stage->stage.scratch_bytes, nest->access_count * sizeof(int64_t));
    stage->loaded = reserve(&stage->stage.scratch_bytes, loop->load_count * sizeof(int64_t));
    stage->body = compile_body(compiler, stage, is_native);
    stage->must_be_dense = find_dense_loads(compiler, stage);
    if (is_native) {
        stage->routes = find_routes(compiler, stage);
        if (!(stage->native = compile_native(compiler, stage)))
            return NULL;
    }
    if (loop->combiner)
        stage->combiner = compile_combiner(compiler, stage);
    if (loop->initial) {
        stage->partial_bytes = round_up(stage->register_points, BLOCK) * sizeof(uint64_t);
        stage->totals = reserve_registers(compiler, stage);
    }
    share_work(compiler, stage);
    if (is_one_plain_box(stage))
        stage->stage.run = run_one_plain_box;
    return &stage->stage;
}

static int native_lanes(const Nest *nest) {
    const tenon_graph *body = nest->loop->body;
    int widest = 1;
    for (int i = 0; i < nest->loop->load_count + nest->loop->store_count; i++)
        widest = MAX(widest, nest->loads[i].bytes);
    for (int i = 0; i < body->node_count; i++)
        widest = MAX(widest, size_of(computing_type(body->nodes[i]->results[0]->shape.type)));
    return 32 / widest;
}

// With nothing to compute, lanes would only add a copy.
static const Stage *try_native(const Compiler *compiler, VectorStage start, Style style,
                               double cost_to_beat) {
    const Nest *nest = &start.nest;
    double cost;
    style.native_lanes = native_lanes(nest);
    Box box = choose_box(nest, style, &cost);
    bool only_moves = nest->loop->body->node_count == 0 &&
                      (!nest->loop->combiner || !can_finish_natively(nest, box, style.has_fold));
    if (cost > 2 * cost_to_beat || (only_moves && needs_lanes(nest, box, style.has_fold)))
        return NULL;
    return build_stage(compiler, start, box, true);
}

const Stage *compile_vector_stage(const Compiler *compiler, const Nest *nest) {
    static void (*const runners[])(const Stage *, const Work *, int64_t) = {
        [TENON_LOOP_MAP] = run_map,         [TENON_LOOP_REDUCE] = run_reduce,
        [TENON_LOOP_CONTRACT] = run_reduce, [TENON_LOOP_PREFIX] = run_prefix,
        [TENON_LOOP_SCATTER] = run_scatter,
    };
    VectorStage start = {{runners[nest->loop->kind]}, compiler->isa, *nest};
    find_fold(compiler, &start);
    Style style = {start.fold != NULL, box_capacity(nest)};
    double cost;
    Box box = choose_box(nest, style, &cost);
    const Stage *native = compiler->assembler ? try_native(compiler, start, style, cost) : NULL;
    return native ? native : build_stage(compiler, start, box, false);
}
