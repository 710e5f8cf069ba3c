// What the parts of the expand pass share.

#ifndef TENON_PASSES_EXPAND_H
#define TENON_PASSES_EXPAND_H

#include "passes/rewrite.h"

Value *expand_reduce_precision(Builder *builder, Node *node);

// Needs scalar bodies.
Value *expand_select_and_scatter(Rewriter *rewriter, Node *node);

#endif
