// Graphs and their executables. A graph never changes after its capture, so an executable only
// refers to one, and an update makes it refer to another.

#include <stdlib.h>

#include "machine/work.h"

typedef struct Executable {
    SimObject object;
    Graph *graph;
} Executable;

typedef struct Replay {
    Command command;
    const Graph *graph;
} Replay;

static void dispose_graph(SimObject *object) {
    Graph *graph = (Graph *)object;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = graph->nodes.items[i];
        if (node->command)
            object_release(&node->command->object);
        list_clear(&node->successors);
        free(node);
    }
    list_clear(&graph->nodes);
}

Graph *graph_create(void) {
    return object_create("graph", sizeof(Graph), dispose_graph);
}

void graph_extend(Graph *graph, List *frontier, Command *command) {
    Node *node = zeroed(sizeof *node);
    node->command = command ? object_retain(&command->object) : NULL;
    node->index = graph->nodes.count;
    node->predecessor_count = frontier->count;
    list_append(&graph->nodes, node);
    for (size_t i = 0; i < frontier->count; i++)
        list_append(&((Node *)frontier->items[i])->successors, node);
    frontier->count = 0;
    list_append(frontier, node);
}

SimStatus sim_graph_destroy(void *graph) {
    return sim_destroy("graph", graph);
}

// ---- Executables -------------------------------------------------------------------------------

static void dispose_executable(SimObject *object) {
    object_release(&((Executable *)object)->graph->object);
}

SimStatus sim_graph_instantiate(void *handle, unsigned long long flags, void *out_executable) {
    FIND(Graph, graph, "graph", handle);
    REQUIRE(out_executable, "the pointer for the executable graph is null");
    REQUIRE(flags == 0, "the flags %#llx are not simulated", flags);
    Executable *executable =
        object_create("executable graph", sizeof *executable, dispose_executable);
    executable->graph = object_retain(&graph->object);
    object_publish(&executable->object, out_executable);
    counts.graphs_instantiated++;
    return SIM_OK;
}

SimStatus sim_executable_destroy(void *executable) {
    return sim_destroy("executable graph", executable);
}

static SimUpdate compare_nodes(const Node *old, const Node *new) {
    if (old->successors.count != new->successors.count || !old->command != !new->command)
        return SIM_UPDATE_TOPOLOGY_CHANGED;
    for (size_t i = 0; i < old->successors.count; i++)
        if (((Node *)old->successors.items[i])->index != ((Node *)new->successors.items[i])->index)
            return SIM_UPDATE_TOPOLOGY_CHANGED;
    if (old->command && old->command->kind != new->command->kind)
        return SIM_UPDATE_NODE_TYPE_CHANGED;
    return SIM_UPDATE_DONE;
}

static SimUpdate compare_graphs(const Graph *old, const Graph *new) {
    if (old->nodes.count != new->nodes.count)
        return SIM_UPDATE_TOPOLOGY_CHANGED;
    SimUpdate result = SIM_UPDATE_DONE;
    for (size_t i = 0; result == SIM_UPDATE_DONE && i < old->nodes.count; i++)
        result = compare_nodes(old->nodes.items[i], new->nodes.items[i]);
    return result;
}

SimStatus sim_executable_update(void *handle, void *graph_handle, SimUpdate *out_result) {
    FIND(Executable, executable, "executable graph", handle);
    FIND(Graph, graph, "graph", graph_handle);
    REQUIRE(out_result, "the result's pointer is null");
    *out_result = compare_graphs(executable->graph, graph);
    if (*out_result != SIM_UPDATE_DONE)
        return SIM_GRAPH_EXEC_UPDATE_FAILURE;
    Graph *old = executable->graph;
    executable->graph = object_retain(&graph->object);
    object_release(&old->object);
    counts.graph_updates++;
    return SIM_OK;
}

// ---- Launches ----------------------------------------------------------------------------------

static const Node *take_ready(List *ready, bool newest_first) {
    const Node *chosen = ready->items[random_below(ready->count)];
    // An empty node goes at once, so that it holds nothing back.
    for (size_t i = 0; chosen->command && i < ready->count; i++) {
        const Node *node = ready->items[i];
        if (!node->command || (newest_first && node->index > chosen->index))
            chosen = node;
    }
    list_remove(ready, chosen);
    return chosen;
}

static SimStatus run_replay(const Command *command) {
    const List *nodes = &((const Replay *)command)->graph->nodes;
    size_t *finished_predecessors = zeroed(nodes->count * sizeof(size_t));
    List ready = {0};
    for (size_t i = 0; i < nodes->count; i++)
        if (((Node *)nodes->items[i])->predecessor_count == 0)
            list_append(&ready, nodes->items[i]);

    bool newest_first = random_below(2);
    SimStatus status = SIM_OK;
    while (status == SIM_OK && ready.count > 0) {
        const Node *node = take_ready(&ready, newest_first);
        if (node->command)
            status = command_run(node->command);
        for (size_t i = 0; i < node->successors.count; i++) {
            Node *next = node->successors.items[i];
            if (++finished_predecessors[next->index] == next->predecessor_count)
                list_append(&ready, next);
        }
    }
    list_clear(&ready);
    free(finished_predecessors);
    return status;
}

static int64_t critical_path(const Graph *graph) {
    int64_t *starts = zeroed(graph->nodes.count * sizeof(int64_t));
    int64_t longest = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        int64_t end = starts[i] + (node->command ? node->command->nanoseconds : 0);
        longest = end > longest ? end : longest;
        for (size_t j = 0; j < node->successors.count; j++) {
            int64_t *start = &starts[((Node *)node->successors.items[j])->index];
            *start = end > *start ? end : *start;
        }
    }
    free(starts);
    return longest;
}

static SimStatus prepare_replay(Replay *replay, Graph *graph) {
    replay->graph = graph;
    replay->command.nanoseconds = critical_path(graph);
    command_use(&replay->command, &graph->object);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Command *command = ((Node *)graph->nodes.items[i])->command;
        for (size_t j = 0; command && j < command->uses.count; j++) {
            SimObject *object = command->uses.items[j];
            REQUIRE(!object->destroyed, "the %s that node %zu uses is gone", object->kind, i);
            command_use(&replay->command, object);
        }
    }
    return SIM_OK;
}

SimStatus sim_executable_launch(void *handle, void *stream) {
    FIND(Executable, executable, "executable graph", handle);
    Replay *replay = command_create(COMMAND_GRAPH, sizeof *replay, run_replay);
    TRY(command_submit(&replay->command, prepare_replay(replay, executable->graph), stream));
    counts.graph_launches++;
    return SIM_OK;
}
