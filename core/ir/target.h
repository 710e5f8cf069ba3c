// The device that a program is being compiled for, as the passes and the planner see it.

#ifndef TENON_IR_TARGET_H
#define TENON_IR_TARGET_H

#include "ir/ir.h"

typedef struct Target {
    Arena *arena;
    const tenon_plugin *plugin;
    tenon_backend *backend;
    tenon_device_info info; // with the defaults filled in, and the options' thread count
    const tenon_options *options;

    // Reused by every question about a node, since there is one for each node in each pass.
    tenon_value *values;
    Value **pointers;
    int capacity;
} Target;

// What the device says of the node on its own.
tenon_support target_support(Target *target, Node *node);
bool target_accepts(const Target *target, tenon_region region);
size_t target_array_bytes(const Target *target, Shape shape);

// Only if the options ask for dumps.
void target_dump(const Target *target, const char *title, const char *text);

#endif
