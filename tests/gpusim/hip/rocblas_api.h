// The part of rocBLAS's interface that is simulated. No package supplies its header.

#ifndef GPUSIM_ROCBLAS_API_H
#define GPUSIM_ROCBLAS_API_H

#include <stddef.h>
#include <stdint.h>

typedef struct _rocblas_handle *rocblas_handle;

typedef enum rocblas_status {
    rocblas_status_success = 0,
    rocblas_status_invalid_handle = 1,
    rocblas_status_not_implemented = 2,
    rocblas_status_memory_error = 5,
    rocblas_status_internal_error = 6,
    rocblas_status_size_query_mismatch = 8,
    rocblas_status_size_increased = 9,
    rocblas_status_size_unchanged = 10,
    rocblas_status_invalid_value = 11,
} rocblas_status;

typedef enum rocblas_operation {
    rocblas_operation_none = 111,
    rocblas_operation_transpose = 112,
    rocblas_operation_conjugate_transpose = 113,
} rocblas_operation;

typedef enum rocblas_datatype {
    rocblas_datatype_f16_r = 150,
    rocblas_datatype_f32_r = 151,
    rocblas_datatype_f64_r = 152,
    rocblas_datatype_bf16_r = 168,
} rocblas_datatype;

typedef enum rocblas_atomics_mode {
    rocblas_atomics_not_allowed = 0,
    rocblas_atomics_allowed = 1,
} rocblas_atomics_mode;

typedef enum rocblas_gemm_algo {
    rocblas_gemm_algo_standard = 0,
    rocblas_gemm_algo_solution_index = 1,
} rocblas_gemm_algo;

enum { rocblas_gemm_flags_check_solution_index = 8 };

const char *rocblas_status_to_string(rocblas_status status);
rocblas_status rocblas_get_version_string_size(size_t *bytes);
rocblas_status rocblas_get_version_string(char *text, size_t capacity);
rocblas_status rocblas_create_handle(rocblas_handle *handle);
rocblas_status rocblas_destroy_handle(rocblas_handle handle);
rocblas_status rocblas_set_stream(rocblas_handle handle, void *stream);
rocblas_status rocblas_set_atomics_mode(rocblas_handle handle, rocblas_atomics_mode mode);
rocblas_status rocblas_set_workspace(rocblas_handle handle, void *workspace, size_t bytes);
rocblas_status rocblas_start_device_memory_size_query(rocblas_handle handle);
rocblas_status rocblas_stop_device_memory_size_query(rocblas_handle handle, size_t *bytes);

// What the two calls below begin with.
#define ROCBLAS_GEMM_PARAMETERS                                                               \
    rocblas_handle handle, rocblas_operation a_operation, rocblas_operation b_operation,      \
        int32_t m, int32_t n, int32_t k, const void *alpha, const void *a,                    \
        rocblas_datatype a_type, int32_t a_leading, int64_t a_stride, const void *b,          \
        rocblas_datatype b_type, int32_t b_leading, int64_t b_stride, const void *beta,       \
        const void *c, rocblas_datatype c_type, int32_t c_leading, int64_t c_stride, void *d, \
        rocblas_datatype d_type, int32_t d_leading, int64_t d_stride, int32_t batch,          \
        rocblas_datatype compute_type, rocblas_gemm_algo algo

rocblas_status rocblas_gemm_strided_batched_ex(ROCBLAS_GEMM_PARAMETERS, int32_t solution,
                                               uint32_t flags);
rocblas_status rocblas_gemm_strided_batched_ex_get_solutions(ROCBLAS_GEMM_PARAMETERS,
                                                             uint32_t flags, int32_t *solutions,
                                                             int32_t *count);

#endif
