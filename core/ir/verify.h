// The verifier. A node that passes can be run without any further check of its shapes.

#ifndef TENON_IR_VERIFY_H
#define TENON_IR_VERIFY_H

#include "ir/ir.h"

// Fails the arena with TENON_INVALID, as "FILE:LINE:COLUMN: OP: what was expected".
// The node's bodies must have been verified already.
void verify_node(Arena *arena, Node *node, const char *file);

// Likewise, but its results may have unknown sizes, in dimensions that are writable and their own.
// It fills in those that follow from the operands, the attributes and the bodies.
void infer_node(Arena *arena, Node *node, const char *file);

// Every node, those of bodies included, and that each value is defined before it is used.
void verify_graph(Arena *arena, Graph *graph, const char *file);

// That each recv is used by one recv-done, and by nothing else.
void verify_recvs(Arena *arena, Graph *graph, const char *file);

#endif
