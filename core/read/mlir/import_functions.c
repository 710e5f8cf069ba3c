// The importer: functions, and the operations that call them.
//
// A program that JAX exports for several platforms hands the index of one from function to
// function. Each is imported with that index known, so that other platforms' branches are dropped.

#include <string.h>

#include "read/mlir/import.h"

enum { MAX_NAME_LENGTH = 10000 };

typedef struct Instance {
    Graph *graph;
    int height; // how deep it nests
} Instance;

typedef struct Function {
    Word name;
    const MlirOp *op;
    bool is_open;
    Instance instances[1 + MAX_PLATFORMS]; // the first is for NO_PLATFORM
} Function;

static const char *name_of(const MlirOp *function) {
    return mlir_as_string(mlir_attribute(function, "sym_name"));
}

// Bytecode writes a name once however often it is used, and each use hashes it.
static const char *symbol_attribute(const Import *import, const char *attribute) {
    const char *name = required_attribute(import, attribute, MLIR_STRING)->string;
    if (strnlen(name, MAX_NAME_LENGTH + 1) > MAX_NAME_LENGTH)
        import_expected(import, "a name of at most %d bytes", MAX_NAME_LENGTH);
    return name;
}

void index_functions(Importer *importer, const MlirRegion *module) {
    for (int i = 0; i < module->ops.count; i++) {
        const MlirOp *op = module->ops.at[i];
        if (strcmp(op->name, "func.func") != 0)
            continue;
        Import import = {importer, .arena = importer->arena, .source = op};
        const char *name = symbol_attribute(&import, "sym_name");
        if (find_function(importer, name))
            import_fail(&import, TENON_INVALID, "the function '%.200s' is defined twice", name);
        mlir_add_named(importer->arena, &importer->functions,
                       KEEP(importer->arena, Function, mlir_word(name), op));
    }
}

const MlirOp *find_function(const Importer *importer, const char *name) {
    const Function *function = mlir_find_named(&importer->functions, mlir_word(name));
    return function ? function->op : NULL;
}

int known_index(Value *value) {
    if (value->shape.rank != 0 || type_is_inexact(value->shape.type))
        return -1;
    // An index this small survives a conversion to any integer type.
    if (is_op(value, TENON_OP_CONVERT) && type_bits(value->shape.type) >= 8)
        value = value->node->operands[0];
    if (!is_op(value, TENON_OP_CONSTANT) || type_is_inexact(value->shape.type))
        return -1;
    int64_t index = element_index(value->shape.type, value->node->literal);
    return index >= 0 && index <= INT8_MAX ? (int)index : -1;
}

static void check_results(const Import *import, Values results) {
    const MlirType *type = required_attribute(import, "function_type", MLIR_TYPE)->type;
    if (type->kind != MLIR_FUNCTION)
        import_expected(import, "a function's type");
    ShapeVector shapes = {0};
    for (int i = 0; i < type->results.count; i++)
        add_shapes(import, type->results.at[i], &shapes);
    if (shapes.count != results.count)
        import_expected(import, "it to return %d arrays, found %d", shapes.count, results.count);
    for (int i = 0; i < shapes.count; i++)
        if (!shape_equal(shapes.at[i], results.at[i]->shape))
            import_expected(import, "result %d to be %s, found %s", i, SHAPE_TEXT(shapes.at[i]),
                            SHAPE_TEXT(results.at[i]->shape));
}

static Values with_platform(const Import *import, Scope *scope, Values parameters, int platform) {
    if (parameters.count == 0 || parameters.at[0]->shape.rank != 0 ||
        !type_is_integer(parameters.at[0]->shape.type))
        import_expected(import, "the index of a platform as its first argument");
    Value **arguments = COPY_ARRAY(import->arena, Value *, parameters.at, parameters.count);
    arguments[0] = build_scalar(&scope->builder, arguments[0]->shape.type, platform);
    return (Values){parameters.count, arguments};
}

static Graph *build_function(Importer *importer, const MlirOp *op, int platform) {
    const Import *import = &(Import){importer, .arena = importer->arena, .source = op};
    if (op->regions.count != 1 || op->regions.at[0].ops.count == 0)
        import_fail(import, TENON_INVALID, "the function '%.200s' has no body", name_of(op));
    Scope *scope = start_scope(import, NULL, name_of(op));
    Values arguments = add_parameters(import, scope, op->regions.at);
    if (platform != NO_PLATFORM)
        arguments = with_platform(import, scope, arguments, platform);
    Values results = import_region(import, scope, op->regions.at, arguments);
    check_results(import, results);
    return finish_scope(scope, results);
}

Graph *import_function(const Import *caller, const MlirOp *op, int platform) {
    Importer *importer = caller->importer;
    Function *function = mlir_find_named(&importer->functions, mlir_word(name_of(op)));
    if (function->is_open)
        import_fail(caller, TENON_UNSUPPORTED, "the function '%.200s' calls itself", name_of(op));
    if (platform >= MAX_PLATFORMS)
        import_fail(caller, TENON_UNSUPPORTED, "more than %d platforms are not supported",
                    MAX_PLATFORMS);
    Instance *instance = &function->instances[1 + platform];
    if (!instance->graph) {
        int deepest = importer->deepest;
        importer->deepest = importer->depth;
        function->is_open = true;
        instance->graph = build_function(importer, op, platform);
        function->is_open = false;
        instance->height = importer->deepest - importer->depth;
        importer->deepest = deepest;
    }
    enter_body(caller, instance->height);
    return instance->graph;
}

static bool takes_platform(const MlirOp *function) {
    const MlirAttribute *all = mlir_attribute(function, "arg_attrs");
    if (!all || all->kind != MLIR_LIST || all->list.count == 0 ||
        all->list.at[0]->kind != MLIR_DICTIONARY)
        return false;
    const char *mark =
        mlir_as_string(mlir_find(all->list.at[0]->dictionary, "jax.global_constant"));
    return mark && strcmp(mark, "_platform_index") == 0;
}

static Values call_named(Import *import, const char *attribute) {
    const char *name = symbol_attribute(import, attribute);
    const MlirOp *function = find_function(import->importer, name);
    if (!function)
        import_fail(import, TENON_INVALID, "there is no function '%.200s'", name);
    int platform = NO_PLATFORM;
    if (takes_platform(function) && import->operands.count > 0)
        platform = known_index(import->operands.at[0]);
    Graph *body = import_function(import, function, platform);
    return add_node_with_bodies(import, &body, 1);
}

Values import_call(Import *import) {
    require_region_count(import, 0);
    return call_named(import, "callee");
}

// Bytecode wraps CHLO's operations as composites. Those that the IR has are worth more than their
// decompositions.
Values import_composite(Import *import) {
    const char *name = symbol_attribute(import, "name");
    bool is_chlo = strncmp(name, "chlo.", strlen("chlo.")) == 0;
    const Rule *rule = is_chlo ? find_rule(import->importer, name) : NULL;
    if (rule && rule->op != TENON_NO_OP)
        return apply_rule(import, rule);
    return call_named(import, "decomposition");
}
