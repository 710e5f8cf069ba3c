// The verifier's rules for transforms, factorisations and random numbers.

#include "ir/check.h"

static void check_fft(const Check *check) {
    require_counts(check, 1, 1, 0);
    int64_t transform = check->node->fft->transform;
    Ints lengths = check->node->fft->lengths;
    Shape operand = operand_shape(check, 0);
    REQUIRE(check, lengths.count >= 1 && lengths.count <= operand.rank,
            "expected from 1 to %d entries in fft_length, found %d", operand.rank, lengths.count);
    int64_t whole[TENON_MAX_RANK];
    int64_t halved[TENON_MAX_RANK];
    for (int i = 0, first = operand.rank - lengths.count; i < operand.rank; i++) {
        whole[i] = i < first ? operand.dims[i] : lengths.at[i - first];
        halved[i] = i + 1 < operand.rank || whole[i] == 0 ? whole[i] : whole[i] / 2 + 1;
    }
    tenon_type type = complex_type_of(operand.type);
    Shape signal = {transform >= TENON_RFFT ? tenon_type_of_part(type) : type, operand.rank, whole};
    Shape spectrum = {type, operand.rank, transform >= TENON_RFFT ? halved : whole};
    require_operand(check, 0, transform == TENON_IRFFT ? spectrum : signal);
    require_result(check, 0, transform == TENON_IRFFT ? signal : spectrum);
}

static Shape require_square(const Check *check) {
    Shape shape = operand_shape(check, 0);
    REQUIRE(check,
            type_is_inexact(shape.type) && shape.rank >= 2 &&
                shape.dims[shape.rank - 1] == shape.dims[shape.rank - 2],
            "expected square matrices of floats or complex numbers, found %s", SHAPE_TEXT(shape));
    return shape;
}

static void check_cholesky(const Check *check) {
    require_counts(check, 1, 1, 0);
    require_result(check, 0, require_square(check));
}

static void check_triangular_solve(const Check *check) {
    require_counts(check, 2, 1, 0);
    Shape matrix = require_square(check);
    Shape sides = operand_shape(check, 1);
    int free_dim = matrix.rank - (check->node->triangle->left_side ? 1 : 2);
    int64_t dims[TENON_MAX_RANK];
    for (int i = 0; i < matrix.rank; i++)
        dims[i] = i == free_dim && i < sides.rank ? sides.dims[i] : matrix.dims[i];
    require_operand(check, 1, (Shape){matrix.type, matrix.rank, dims});
    require_result(check, 0, sides);
}

static void check_random_bits(const Check *check) {
    require_counts(check, 1, 2, 0);
    Shape state = operand_shape(check, 0);
    int most = check->node->random->generator == TENON_THREEFRY ? 2 : 3;
    REQUIRE(check,
            state.type == TENON_U64 && state.rank == 1 && state.dims[0] >= 2 &&
                state.dims[0] <= most,
            "expected a state of u64[2], or for Philox u64[3], found %s", SHAPE_TEXT(state));
    require_result(check, 0, state);
    tenon_type type = result_shape(check, 1).type;
    REQUIRE(check, type_bits(type) >= 8 && !type_is_complex(type), "is not defined for %s",
            type_name(type));
}

static void check_random(const Check *check) {
    require_counts(check, 2, 1, 0);
    tenon_type type = result_shape(check, 0).type;
    REQUIRE(check, check->node->random->is_normal ? type_is_float(type) : !type_is_complex(type),
            "this distribution is not defined for %s", type_name(type));
    for (int i = 0; i < 2; i++)
        require_operand(check, i, scalar_shape(type));
}

void check_numerical(const Check *check) {
    static void (*const rules[])(const Check *) = {
        [TENON_OP_FFT] = check_fft,
        [TENON_OP_CHOLESKY] = check_cholesky,
        [TENON_OP_TRIANGULAR_SOLVE] = check_triangular_solve,
        [TENON_OP_RANDOM_BITS] = check_random_bits,
        [TENON_OP_RANDOM] = check_random,
    };
    rules[check->node->op](check);
}
