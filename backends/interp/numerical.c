// Fourier transforms, Cholesky factorisations and triangular solves, by their definitions, in
// complex doubles.

#include <math.h>

#include "interp/interp.h"

static double complex *workspace_of(Operation *operation, int64_t count) {
    if (!operation->workspace)
        operation->workspace = ALLOCATE(operation->heap, double complex, count);
    return operation->workspace;
}

// ---- Fourier transforms ------------------------------------------------------------------------

// Along one dimension of an array. `spare` has room for two of its lines.
static void transform(double complex *values, tenon_shape shape, int dim, bool is_inverse,
                      double complex *spare) {
    int64_t length = shape.dims[dim];
    int64_t stride = stride_of(shape, dim);
    double complex *roots = spare + length;
    for (int64_t k = 0; k < length; k++)
        roots[k] = cexp((is_inverse ? 2 : -2) * M_PI * I * (double)k / (double)length);
    for (int64_t first = 0; first < tenon_shape_elements(shape); first++) {
        if (first / stride % length != 0)
            continue;
        for (int64_t k = 0; k < length; k++) {
            spare[k] = 0;
            for (int64_t j = 0, turn = 0; j < length; j++, turn = (turn + k) % length)
                spare[k] += values[first + j * stride] * roots[turn];
        }
        for (int64_t k = 0; k < length; k++)
            values[first + k * stride] = is_inverse ? spare[k] / (double)length : spare[k];
    }
}

void run_fft(Operation *operation) {
    const tenon_fft *fft = operation->node->fft;
    Tensor in = operation->in[0];
    Tensor out = operation->out[0];
    tenon_shape shape = fft->transform == TENON_IRFFT ? out.shape : in.shape;
    bool is_inverse = fft->transform == TENON_IFFT || fft->transform == TENON_IRFFT;
    int64_t count = tenon_shape_elements(shape);
    if (count == 0)
        return;
    int last = shape.rank - 1;
    int64_t length = shape.dims[last];
    int64_t given = in.shape.dims[last];
    int64_t wanted = out.shape.dims[last];
    double complex *values = workspace_of(operation, 3 * count);
    for (int64_t i = 0; i < count; i++)
        values[i] =
            i % length < given ? get_complex(operation, in, i / length * given + i % length) : 0;
    for (int dim = shape.rank - fft->lengths.count; dim < last; dim++)
        transform(values, shape, dim, is_inverse, values + count);
    for (int64_t i = 0; i < count; i++)
        if (i % length >= given)
            values[i] = conj(values[i + length - 2 * (i % length)]);
    transform(values, shape, last, is_inverse, values + count);
    for (int64_t i = 0; i < tenon_shape_elements(out.shape); i++)
        set_complex(operation, out, i, values[i / wanted * length + i % wanted]);
}

// ---- Triangles ---------------------------------------------------------------------------------

// One matrix of a stack, or its transpose.
typedef struct Matrix {
    const Operation *operation;
    Tensor tensor;
    int64_t number;
    bool is_transposed, is_conjugate;
} Matrix;

static int64_t place_in(Matrix matrix, int64_t row, int64_t column) {
    const int64_t *dims = matrix.tensor.shape.dims + matrix.tensor.shape.rank - 2;
    return (matrix.number * dims[0] + (matrix.is_transposed ? column : row)) * dims[1] +
           (matrix.is_transposed ? row : column);
}

static double complex get_entry(Matrix matrix, int64_t row, int64_t column) {
    double complex value =
        get_complex(matrix.operation, matrix.tensor, place_in(matrix, row, column));
    return matrix.is_conjugate ? conj(value) : value;
}

static void set_entry(Matrix matrix, int64_t row, int64_t column, double complex value) {
    set_complex(matrix.operation, matrix.tensor, place_in(matrix, row, column),
                matrix.is_conjugate ? conj(value) : value);
}

// Leaves the lower triangle in `factor`. False if the matrix is not positive definite.
static bool factorise(Matrix matrix, int64_t size, double complex *factor) {
    for (int64_t row = 0; row < size; row++) {
        for (int64_t column = 0; column <= row; column++) {
            double complex rest = get_entry(matrix, row, column);
            for (int64_t k = 0; k < column; k++)
                rest -= factor[row * size + k] * conj(factor[column * size + k]);
            if (row == column && !(creal(rest) > 0))
                return false;
            factor[row * size + column] =
                row == column ? sqrt(creal(rest)) : rest / creal(factor[column * size + column]);
        }
    }
    return true;
}

void run_cholesky(Operation *operation) {
    tenon_shape shape = operation->in[0].shape;
    int64_t size = shape.dims[shape.rank - 1];
    bool is_upper = !operation->node->triangle->lower;
    for (int64_t number = 0; number * size * size < tenon_shape_elements(shape); number++) {
        double complex *factor = workspace_of(operation, size * size);
        Matrix out = {operation, operation->out[0], number, is_upper, is_upper};
        bool is_definite = factorise(
            (Matrix){operation, operation->in[0], number, is_upper, is_upper}, size, factor);
        for (int64_t i = 0; i < size * size; i++)
            set_entry(out, i / size, i % size, is_definite ? factor[i] : NAN);
    }
}

// x a = b is solved as its transpose, a' x' = b'.
void run_triangular_solve(Operation *operation) {
    const tenon_triangle *triangle = operation->node->triangle;
    tenon_shape shape = operation->out[0].shape;
    int64_t size = operation->in[0].shape.dims[shape.rank - 1];
    int64_t columns = shape.dims[shape.rank - (triangle->left_side ? 1 : 2)];
    bool is_transposed = (triangle->flip != TENON_AS_IS) != !triangle->left_side;
    bool is_lower = (triangle->lower != 0) != is_transposed;
    for (int64_t line = 0; line * size < tenon_shape_elements(shape); line++) {
        double complex *x = workspace_of(operation, size);
        int64_t number = line / columns;
        Matrix a = {operation, operation->in[0], number, is_transposed,
                    triangle->flip == TENON_ADJOINT};
        Matrix sides = {operation, operation->in[1], number, !triangle->left_side};
        Matrix out = {operation, operation->out[0], number, !triangle->left_side};
        for (int64_t step = 0; step < size; step++) {
            int64_t row = is_lower ? step : size - 1 - step;
            x[row] = get_entry(sides, row, line % columns);
            for (int64_t k = is_lower ? 0 : row + 1; k < (is_lower ? row : size); k++)
                x[row] -= get_entry(a, row, k) * x[k];
            if (!triangle->unit_diagonal)
                x[row] /= get_entry(a, row, row);
            set_entry(out, row, line % columns, x[row]);
        }
    }
}
