// What the parts of the importer share. It turns an MLIR tree into the IR, from the entry function
// down, so that what is never called or never chosen need not be supported.

#ifndef TENON_READ_MLIR_IMPORT_H
#define TENON_READ_MLIR_IMPORT_H

#include "ir/attributes.h"
#include "ir/builder.h"
#include "read/mlir/tree.h"

// Tuples leave no node: one of MLIR's values stands for a list of arrays.
typedef struct Values {
    int count;
    Value *const *at;
} Values;

typedef VECTOR(Shape) ShapeVector;

// A graph that is being built. The IR's bodies are closed, so what a region uses of the scope
// around it becomes a further parameter.
typedef struct Scope {
    Builder builder;
    struct Scope *parent;
    ValueVector captured; // the parent's values, in the order of those parameters
    Table inner;          // from a value of the parent to the one that stands for it here
    int verified;         // how many of the builder's nodes are
} Scope;

typedef struct Binding {
    const Scope *scope;
    Values leaves;
} Binding;

typedef struct Importer {
    Arena *arena;
    const char *file;
    Table rules, functions, literals;
    Binding *bindings; // by the id of MLIR's value
    int depth, deepest;
    int64_t tuple_leaves;
} Importer;

// One operation, while it is being imported.
typedef struct Import {
    Importer *importer;
    Scope *scope;
    Builder *builder;
    Arena *arena;
    const MlirOp *source;
    const struct Rule *rule;
    Values operands;
    ShapeVector shapes;        // of the results
    AnyAttributes *attributes; // NULL if the IR's operation has none
} Import;

// Where one of MLIR's attributes goes in the IR's struct. A list of them ends with FIELD_END.
typedef struct Mapping {
    const char *name;
    size_t offset;
    FieldKind kind;
    bool optional;
    const char *const *words; // of a choice; the list ends with NULL
} Mapping;

// How to import one operation. With no function, it becomes one node of `op`.
typedef struct Rule {
    const char *name; // a custom call has "@" and its target
    tenon_op op;
    Values (*import)(Import *);
    const Mapping *mappings;
} Rule;

// import_rules.c
void index_rules(Importer *importer);
// NULL if there is none.
const Rule *find_rule(const Importer *importer, const char *name);

// import.c
// Fails the arena with "FILE:LINE:COLUMN: ..." or "FILE: byte N: ...", and the user's source line.
_Noreturn void import_fail(const Import *import, tenon_status status, const char *format, ...)
    PRINTF_LIKE(3);
// Fails with TENON_INVALID and "OP: ...".
_Noreturn void import_expected(const Import *import, const char *format, ...) PRINTF_LIKE(2);
void require_operand_count(const Import *import, int count);
void require_region_count(const Import *import, int count);
// The shape of the one result.
Shape import_shape(const Import *import);
void add_shapes(const Import *import, const MlirType *type, ShapeVector *shapes);
Values one_value(const Import *import, Value *value);
// Imports the operation by a rule, which need not be that of its name.
Values apply_rule(Import *import, const Rule *rule);
// One node of the rule's operation, with the operands, attributes and shapes that `import` has.
Values add_plain_node(Import *import);
Values add_node_with_bodies(Import *import, Graph *const *bodies, int count);
// Imports a region's operations into a scope, and gives what it returns.
Values import_region(const Import *import, Scope *scope, const MlirRegion *region,
                     Values arguments);

// import_scope.c
Scope *start_scope(const Import *import, Scope *parent, const char *name);
Graph *finish_scope(Scope *scope, Values results);
Values add_parameters(const Import *import, Scope *scope, const MlirRegion *region);
void bind_values(const Import *import, const Scope *scope, MlirValues names, Values leaves);
Values find_operands(const Import *import);
// What stands in a scope for a value of its parent.
Value *capture(Scope *scope, Value *outer);
void enter_body(const Import *import, int levels);

// import_attributes.c
void map_attributes(Import *import);
const MlirAttribute *required_attribute(const Import *import, const char *name,
                                        MlirAttributeKind kind);
int64_t integer_attribute(const Import *import, const char *name);
int64_t integer_attribute_or(const Import *import, const char *name, int64_t otherwise);
Ints list_attribute(const Import *import, const char *name);
// `count` times `otherwise` if it is missing or empty.
Ints list_attribute_or(const Import *import, const char *name, int count, int64_t otherwise);

// import_literal.c
typedef struct Literal {
    Shape shape;
    bool is_splat; // there is one element for all
    const void *elements;
} Literal;

const Literal *import_literal(const Import *import, const MlirAttribute *elements);

// import_functions.c
Values import_call(Import *import);
Values import_composite(Import *import);
// The value of a small integer scalar that is known now, or -1.
int known_index(Value *value);
void index_functions(Importer *importer, const MlirRegion *module);
const MlirOp *find_function(const Importer *importer, const char *name);
// Given a `platform`, its first parameter has that value.
Graph *import_function(const Import *caller, const MlirOp *op, int platform);

// import_control.c
Values import_while(Import *import);
Values import_branches(Import *import);
Values import_inlined(Import *import);
Values import_identity(Import *import);
Values import_nothing(Import *import);
Values import_tuple_element(Import *import);
Values import_with_bodies(Import *import);
Values import_reduction(Import *import);
Values import_sort(Import *import);

// import_host.c
Values import_custom_call(Import *import);
Values import_check(Import *import);
Values import_token(Import *import);
Values import_send(Import *import);
Values import_recv(Import *import);
Values import_collective(Import *import);
Values import_device_number(Import *import);
Values import_lone_process(Import *import);

// import_arrays.c
Value *import_value(const Import *import); // the attribute of that name, as a constant
Values import_constant(Import *import);
Values import_compare(Import *import);
Values import_with_scalars(Import *import);
Values import_broadcasting(Import *import);
Values import_broadcast(Import *import);
Values import_pad(Import *import);
Values import_slice(Import *import);
Values import_dynamic_slice(Import *import);
Values import_dimension_size(Import *import);
Values import_top_k(Import *import);
Values import_random(Import *import);
Values import_dot(Import *import);
Values import_convolution(Import *import);
Values import_windowed(Import *import);

#endif
