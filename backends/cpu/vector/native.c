// Boxes in machine code, which reads and writes rows where they lie and keeps the rest in the
// processor's registers. An access that is not along rows still passes through its lanes.

#include "cpu/vector/vector.h"
#include "cpu/x86/rows.h"

struct Native {
    const Assembler *assembler;
    int entries[2]; // for a whole box, and for one that is short along its columns
    const Port *ports;
    int input_count;
    size_t frame;         // in scratch
    const size_t *tables; // likewise, by access: room for the address of each row
    size_t spare_row;     // likewise, for what a scatter drops
};

Route route_of(const Nest *nest, const Access *access, Box box) {
    int64_t across = access->strides[box.column_axis];
    bool is_load = access < nest->stores;
    if (access->slot == TENON_POSITION || lookups_vary(access, box.column_axis) ||
        !(across == 1 || (across == 0 && is_load)))
        return THROUGH_LANES;
    bool may_drop = !is_load && access->lookup_count > 0;
    return may_drop || lookups_vary(access, box.row_axis) ? THROUGH_TABLE : IN_PLACE;
}

bool can_finish_natively(const Nest *nest, Box box, bool has_fold) {
    if (nest->loop->kind == TENON_LOOP_SCATTER)
        return route_of(nest, nest->stores, box) != THROUGH_LANES;
    return !is_inner(nest, box.column_axis) || (has_fold && nest->loop->kind != TENON_LOOP_PREFIX);
}

static bool varies_along(const Access *access, int axis) {
    return stride_along(access, axis) != 0 || lookups_vary(access, axis);
}

// ---- Compiling ---------------------------------------------------------------------------------

static Port *make_ports(const Compiler *compiler, const VectorStage *stage) {
    const Nest *nest = &stage->nest;
    const Routine *body = stage->body;
    int load_count = nest->loop->load_count;
    Port *ports = ALLOCATE(compiler->heap, Port, body->input_count + body->output_count);
    for (int i = 0; i < load_count; i++)
        ports[i] = (Port){i, !varies_along(&nest->loads[i], stage->box.column_axis),
                          route_of(nest, &nest->loads[i], stage->box) == THROUGH_TABLE};
    for (int i = 0; i < body->output_count; i++) {
        Port port = {body->outputs[i]};
        port.is_indirect = stage->finishes && !nest->loop->initial &&
                           route_of(nest, &nest->stores[i], stage->box) == THROUGH_TABLE;
        port.is_padded = stage->finishes && nest->loop->initial &&
                         (stage->box.rows == 1 || is_inner(nest, stage->box.row_axis));
        ports[body->input_count + i] = port;
        port.variable = load_count + i;
        if (port.variable < body->input_count)
            ports[port.variable] = port;
    }
    return ports;
}

static void reserve_tables(const Compiler *compiler, VectorStage *stage, Native *native) {
    const Nest *nest = &stage->nest;
    int count = nest->loop->load_count + nest->loop->store_count;
    size_t *tables = ALLOCATE(compiler->heap, size_t, count);
    for (int i = 0; i < count; i++)
        if (route_of(nest, &nest->loads[i], stage->box) == THROUGH_TABLE)
            tables[i] = reserve(&stage->stage.scratch_bytes, stage->box.rows * sizeof(char *));
    native->tables = tables;
    if (nest->stores->lookup_count > 0)
        native->spare_row =
            reserve(&stage->stage.scratch_bytes, stage->box.columns * sizeof(uint64_t));
}

const Native *compile_native(const Compiler *compiler, VectorStage *stage) {
    const Routine *body = stage->body;
    Native *native = ALLOCATE(compiler->heap, Native, 1);
    *native = (Native){compiler->assembler, .ports = make_ports(compiler, stage),
                       .input_count = body->input_count};
    Rows rows = {body->program, native->ports, body->input_count, body->output_count,
                 stage->box.columns};
    if (stage->finishes && stage->nest.loop->initial && stage->method == BY_ROWS) {
        rows.fold = stage->folding;
        rows.identity = stage->identity;
    }
    size_t frame_bytes = 0;
    for (int i = 0; i < 2 && rows.columns > 0; i++) {
        if ((native->entries[i] = emit_rows(compiler->assembler, &rows, &frame_bytes)) < 0)
            return NULL;
        rows.columns = stage->nest.extents[stage->box.column_axis] % stage->box.columns;
    }
    native->frame = reserve(&stage->stage.scratch_bytes, frame_bytes);
    reserve_tables(compiler, stage, native);
    return native;
}

// ---- Running -----------------------------------------------------------------------------------

static Track track_through_table(const Cursor *cursor, const Access *access) {
    const VectorStage *stage = cursor->stage;
    char *scratch = cursor->work->scratch;
    char **table = (char **)(scratch + stage->native->tables[access - stage->nest.loads]);
    int64_t offsets[MAX_RUN];
    for (int64_t row = 0; row < cursor->rows; row += MAX_RUN) {
        Run run = {row, 0, stage->box.row_axis, MIN(MAX_RUN, cursor->rows - row)};
        find_offsets(cursor, access, run, offsets);
        if (access->strides[stage->box.column_axis] != 0)
            prefetch_rows(cursor, access, offsets, run.count);
        for (int64_t i = 0; i < run.count; i++)
            table[row + i] = offsets[i] == DROPPED
                                 ? scratch + stage->native->spare_row
                                 : access_pointer(access, cursor->work, offsets[i]);
    }
    return (Track){(char *)table, sizeof *table};
}

static Track track_in_memory(const Cursor *cursor, const Access *access, Route route) {
    if (route == THROUGH_TABLE)
        return track_through_table(cursor, access);
    Plane plane = box_in_memory(cursor, access);
    return (Track){plane.data, plane.row_stride * access->bytes};
}

static Track track_of_load(const Cursor *cursor, int which) {
    const VectorStage *stage = cursor->stage;
    const Access *load = &stage->nest.loads[which];
    if (stage->routes[which] != THROUGH_LANES)
        return track_in_memory(cursor, load, stage->routes[which]);
    bool has_rows = varies_along(load, stage->box.row_axis);
    int64_t columns = stage->native->ports[which].is_broadcast ? 1 : cursor->columns;
    char *lanes = cursor->work->scratch + stage->body->homes[which];
    copy_into_lanes(cursor, which, lanes, has_rows ? cursor->rows : 1, columns);
    return (Track){lanes, has_rows ? columns * load->bytes : 0};
}

static Track track_of_output(const Cursor *cursor, int which) {
    const VectorStage *stage = cursor->stage;
    const tenon_loop *loop = stage->nest.loop;
    char *scratch = cursor->work->scratch;
    Route route = stage->routes[loop->load_count + which];
    if (stage->finishes && !loop->initial && route != THROUGH_LANES)
        return track_in_memory(cursor, &stage->nest.stores[which], route);
    int variable = stage->body->outputs[which];
    int64_t bytes = stage->body->program->variables[variable].bytes;
    if (!stage->finishes || !loop->initial)
        return (Track){scratch + stage->body->homes[variable], cursor->columns * bytes};
    int64_t step = is_inner(&stage->nest, stage->box.row_axis) ? 0 : bytes;
    return stage->method == BY_ROWS
               ? (Track){scratch + stage->totals[which], step}
               : (Track){scratch + stage->body->homes[loop->load_count + which],
                         cursor->columns * step};
}

void run_native_box(const Cursor *cursor) {
    const VectorStage *stage = cursor->stage;
    const Native *native = stage->native;
    const tenon_loop *loop = stage->nest.loop;
    char *frame = cursor->work->scratch + native->frame;
    Track *tracks = (Track *)frame;
    for (int i = 0; i < loop->load_count; i++)
        tracks[i] = track_of_load(cursor, i);
    for (int i = 0; i < loop->store_count; i++)
        tracks[native->input_count + i] = tracks[loop->load_count + i] = track_of_output(cursor, i);
    function_at(native->assembler,
                native->entries[cursor->columns != stage->box.columns])(frame, cursor->rows, NULL);
    for (int i = 0; loop->kind == TENON_LOOP_MAP && i < loop->store_count; i++)
        if (stage->routes[loop->load_count + i] == THROUGH_LANES)
            store_box(
                cursor, &stage->nest.stores[i],
                (Lanes){cursor->work->scratch + stage->body->homes[stage->body->outputs[i]], BLOCK},
                cursor->rows, cursor->columns);
}
