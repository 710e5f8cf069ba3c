// Random transfers to and from the host.

#include "random/generator.h"

enum { MAX_ARRAYS = 2 };

static Value *new_token(Generator *generator) {
    return build_constant(&generator->builder, token_shape(), "");
}

static const tenon_channel *random_channel(Generator *generator) {
    return KEEP(generator->arena, tenon_channel, between(generator->random, 1, 3), true);
}

static void make_output(Generator *generator, int count) {
    Value *operands[MAX_ARRAYS + 1];
    for (int i = 0; i < count; i++)
        operands[i] = any_value(generator);
    operands[count] = new_token(generator);
    bool sends = one_in(generator->random, 2);
    tenon_node draft = {sends ? TENON_OP_SEND : TENON_OP_OUTFEED, count + 1, 1,
                        .operands = operands, .channel = sends ? random_channel(generator) : NULL};
    build_node(&generator->builder, &draft, (Shape[]){token_shape()});
}

// Other work lies between a recv and its recv-done.
static void make_input(Generator *generator, int count) {
    Shape shapes[MAX_ARRAYS + 2];
    for (int i = 0; i < count; i++)
        shapes[i] = any_value(generator)->shape;
    Value *token = new_token(generator);
    tenon_node draft = {TENON_OP_INFEED, 1, count + 1, .operands = &token};
    if (!one_in(generator->random, 4)) {
        shapes[count] = scalar_shape(TENON_U32);
        shapes[count + 1] = token_shape();
        tenon_node start = {TENON_OP_RECV, 1, count + 2, .operands = &token,
                            .channel = random_channel(generator)};
        Node *recv = build_node(&generator->builder, &start, shapes);
        make_nodes(generator, (int)between(generator->random, 0, 2));
        draft = (tenon_node){TENON_OP_RECV_DONE, count + 2, count + 1, .operands = recv->results,
                             .channel = start.channel};
    }
    shapes[count] = token_shape();
    Node *node = build_node(&generator->builder, &draft, shapes);
    for (int i = 0; i < count; i++)
        offer(generator, node->results[i], false);
}

void make_transfer(Generator *generator) {
    int count = (int)between(generator->random, 1, MAX_ARRAYS);
    (one_in(generator->random, 3) ? make_output : make_input)(generator, count);
}
