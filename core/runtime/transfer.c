// Transfers between a run and its caller's callbacks, and the custom calls that the host runs.
//
// Arrays pass through the context's staging memory. Each recv has a part of that to itself, since
// the caller may write to it until the recv is done; all else takes turns in the rest.

#include "base/table.h"
#include "runtime/execute.h"

enum { STAGING_ALIGNMENT = 16 };

// What lies at the start of a transfer's staging memory. The shapes, the pointers and then the
// arrays follow.
typedef struct Parcel {
    tenon_transfer transfer;
    bool is_open; // a recv that the caller has begun, and not yet been told is over
} Parcel;

static Node *node_of(const Step *step) {
    return step->tasks[0]->node;
}

static bool is_call(Node *node) {
    return node->op == TENON_OP_CUSTOM_CALL;
}

static int array_count(Node *node) {
    return is_call(node) ? node->operand_count + node->result_count : transferred_count(node);
}

// How many of the first arrays go to the host. The others come from it.
static int outgoing_count(Node *node) {
    return is_call(node) ? node->operand_count : goes_to_host(node) ? array_count(node) : 0;
}

static int slot_of(Node *node, int array) {
    int outgoing = outgoing_count(node);
    return array < outgoing ? array : node->operand_count + array - outgoing;
}

static Shape shape_at(Node *node, int array) {
    int result = slot_of(node, array) - node->operand_count;
    return (result < 0 ? node->operands[array] : node->results[result])->shape;
}

static size_t header_bytes(Node *node) {
    return align_up(sizeof(Parcel) + array_count(node) * (sizeof(Shape) + sizeof(void *)),
                    STAGING_ALIGNMENT);
}

static size_t parcel_bytes(Node *node) {
    size_t bytes = header_bytes(node);
    for (int i = 0; i < array_count(node); i++)
        bytes += align_up(tenon_shape_bytes(shape_at(node, i)), STAGING_ALIGNMENT);
    return bytes;
}

void plan_transfers(tenon_executable *executable) {
    const Plan *plan = executable->plan;
    for (int i = 0; i < plan->steps.count; i++) {
        Step *step = plan->steps.at[i];
        if (step->kind != STEP_TRANSFER)
            continue;
        if (!is_call(node_of(step)))
            PUSH(&executable->arena, executable->transfers, step);
        if (node_of(step)->op != TENON_OP_RECV && node_of(step)->op != TENON_OP_RECV_DONE)
            executable->staging_bytes = MAX(executable->staging_bytes, parcel_bytes(node_of(step)));
    }
    executable->staging_bytes = align_up(executable->staging_bytes, STAGING_ALIGNMENT);
    Table starts = {0}; // a recv's token to its step
    for (int i = 0; i < executable->transfers.count; i++) {
        Step *step = executable->transfers.at[i];
        const Task *task = step->tasks[0];
        if (task->node->op == TENON_OP_RECV) {
            step->staging_offset = executable->staging_bytes;
            executable->staging_bytes += parcel_bytes(task->node);
            table_add(&executable->arena, &starts,
                      hash_pointer(task->results[task->result_count - 1]), step);
        } else if (task->node->op == TENON_OP_RECV_DONE) {
            const Step *start = table_find(
                &starts, hash_pointer(task->operands[task->operand_count - 1]), NULL, NULL);
            step->staging_offset = start->staging_offset;
        }
    }
}

// ---- Callbacks ---------------------------------------------------------------------------------

static tenon_transfer_callback *callback_for(const tenon_callbacks *callbacks, tenon_op op) {
    if (!callbacks)
        return NULL;
    switch (op) {
    case TENON_OP_SEND:
        return callbacks->send;
    case TENON_OP_RECV:
        return callbacks->recv;
    case TENON_OP_RECV_DONE:
        return callbacks->recv_done;
    default:
        return op == TENON_OP_INFEED ? callbacks->infeed : callbacks->outfeed;
    }
}

tenon_status check_callbacks(const tenon_executable *executable, const tenon_call *call,
                             tenon_error *error) {
    for (int i = 0; i < executable->transfers.count; i++) {
        Node *node = node_of(executable->transfers.at[i]);
        if (node->op != TENON_OP_RECV_DONE && !callback_for(call->callbacks, node->op))
            return error_set(error, TENON_INVALID,
                             "%s needs a callback for %s, and the call has none",
                             ORIGIN_TEXT(node->origin), op_name(node->op));
    }
    return TENON_OK;
}

static tenon_status call_back(const Executor *executor, Node *node, const Parcel *parcel) {
    tenon_error cause = {.message = "it gave no reason"};
    tenon_status status = callback_for(executor->call->callbacks, node->op)(
        executor->call->callbacks->context, &parcel->transfer, &cause);
    if (status == TENON_OK)
        return TENON_OK;
    return error_set(executor->error, status, "the %s callback failed at %s: %.700s",
                     op_name(node->op), ORIGIN_TEXT(node->origin), cause.message);
}

static tenon_status call_handler(const Executor *executor, Node *node, const Parcel *parcel) {
    const HostCall *call = target_host_call(&executor->executable->target, node);
    tenon_error cause = {.message = "it gave no reason"};
    tenon_status status =
        call->handler(call->context, node->custom_call, parcel->transfer.arrays, &cause);
    if (status == TENON_OK)
        return TENON_OK;
    return error_set(executor->error, status, "%.100s failed at %s: %.600s", call->target,
                     ORIGIN_TEXT(node->origin), cause.message);
}

// ---- Steps -------------------------------------------------------------------------------------

static Parcel *parcel_of(const Context *context, const Step *step) {
    return (Parcel *)((char *)context->staging + step->staging_offset);
}

static void lay_out(Parcel *parcel, Node *node) {
    int count = array_count(node);
    Shape *shapes = (Shape *)(parcel + 1);
    void **arrays = (void **)(shapes + count);
    char *next = (char *)parcel + header_bytes(node);
    for (int i = 0; i < count; i++) {
        shapes[i] = shape_at(node, i);
        arrays[i] = next;
        next += align_up(tenon_shape_bytes(shapes[i]), STAGING_ALIGNMENT);
    }
    const tenon_channel *channel = is_call(node) ? NULL : node->channel;
    *parcel = (Parcel){{channel ? channel->id : 0, count,
                        channel && channel->shapes ? channel->shapes : shapes, arrays}};
}

static tenon_status move_arrays(const Executor *executor, const Step *step, const Parcel *parcel,
                                bool to_host) {
    Node *node = node_of(step);
    tenon_stream *stream = executor->context->streams[0];
    int end = to_host ? outgoing_count(node) : array_count(node);
    for (int i = to_host ? 0 : outgoing_count(node); i < end; i++) {
        Shape shape = shape_at(node, i);
        void *array = parcel->transfer.arrays[i];
        tenon_address address = addresses_of(executor, step)[slot_of(node, i)];
        if (tenon_shape_bytes(shape) == 0)
            continue;
        tenon_status status = to_host ? executor->plugin->download(executor->backend, stream, array,
                                                                   address, shape, executor->error)
                                      : executor->plugin->upload(executor->backend, stream, address,
                                                                 array, shape, executor->error);
        TRY(blame_step(executor, step, status));
    }
    return TENON_OK;
}

static tenon_status finish_recv(const Executor *executor, const Step *step, Parcel *parcel) {
    if (!parcel->is_open)
        return TENON_OK;
    parcel->is_open = false;
    TRY(call_back(executor, node_of(step), parcel));
    return move_arrays(executor, step, parcel, false);
}

tenon_status run_transfer(const Executor *executor, const Step *step) {
    Node *node = node_of(step);
    Parcel *parcel = parcel_of(executor->context, step);
    if (node->op == TENON_OP_RECV_DONE)
        return finish_recv(executor, step, parcel);
    lay_out(parcel, node);
    TRY(move_arrays(executor, step, parcel, true));
    TRY((is_call(node) ? call_handler : call_back)(executor, node, parcel));
    parcel->is_open = node->op == TENON_OP_RECV && executor->call->callbacks->recv_done;
    return parcel->is_open ? TENON_OK : move_arrays(executor, step, parcel, false);
}

void abandon_recvs(const Executor *executor) {
    Executor quiet = *executor;
    quiet.error = &(tenon_error){0};
    for (int i = 0; i < executor->executable->transfers.count; i++) {
        const Step *step = executor->executable->transfers.at[i];
        Parcel *parcel = parcel_of(executor->context, step);
        if (node_of(step)->op != TENON_OP_RECV_DONE || !parcel->is_open)
            continue;
        parcel->is_open = false;
        parcel->transfer.is_abandoned = true;
        call_back(&quiet, node_of(step), parcel);
    }
}
