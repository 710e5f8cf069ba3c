// Makes a C compiler understand device code. This text goes after abi.h and before every program;
// it is no part of the machine's own build. It includes nothing, to keep compiles short.

static GpusimThread gpusim_thread;

#define __global__ static
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define GPUSIM_SHARED(name) static __attribute__((used, section(name)))

#define threadIdx gpusim_thread.thread
#define blockIdx gpusim_thread.block
#define blockDim gpusim_thread.block_size
#define gridDim gpusim_thread.grid_size

// ---- Synchronization ---------------------------------------------------------------------------

#define __syncthreads() gpusim_thread.barrier(__LINE__)
#define GPUSIM_SHUFFLE(kind, value, operand) \
    gpusim_thread.shuffle(kind, _Generic((value), int : (value)), operand, __LINE__)

#ifdef GPUSIM_CUDA
#define GPUSIM_WHOLE_WARP(mask) \
    ((mask) == 0xffffffffu ? (void)0 : gpusim_thread.trap(GPUSIM_PARTIAL_MASK, __LINE__))
#define __shfl_xor_sync(mask, value, lanes) \
    (GPUSIM_WHOLE_WARP(mask), GPUSIM_SHUFFLE(GPUSIM_XOR, value, lanes))
#define __shfl_up_sync(mask, value, delta) \
    (GPUSIM_WHOLE_WARP(mask), GPUSIM_SHUFFLE(GPUSIM_UP, value, delta))
#else
#define __shfl_xor(value, lanes) GPUSIM_SHUFFLE(GPUSIM_XOR, value, lanes)
#define __shfl_up(value, delta) GPUSIM_SHUFFLE(GPUSIM_UP, value, delta)
#endif

// Threads give way only at barriers and shuffles, so plain code is atomic.
#define GPUSIM_ATOMICS(name, Type)                                               \
    static inline Type gpusim_add_##name(Type *place, Type value) {              \
        Type old = *place;                                                       \
        *place = old + value;                                                    \
        return old;                                                              \
    }                                                                            \
    static inline Type gpusim_cas_##name(Type *place, Type expected, Type new) { \
        Type old = *place;                                                       \
        *place = old == expected ? new : old;                                    \
        return old;                                                              \
    }

GPUSIM_ATOMICS(f32, float)
GPUSIM_ATOMICS(f64, double)
GPUSIM_ATOMICS(u32, unsigned)
GPUSIM_ATOMICS(u64, unsigned long long)

#define atomicAdd(place, value) \
    _Generic((place),               \
        float *: gpusim_add_f32,    \
        double *: gpusim_add_f64,   \
        unsigned *: gpusim_add_u32, \
        unsigned long long *: gpusim_add_u64)(place, value)
#define atomicCAS(place, expected, value) \
    _Generic((place), unsigned *: gpusim_cas_u32, unsigned long long *: gpusim_cas_u64)( \
        place, expected, value)

// ---- Bits --------------------------------------------------------------------------------------

#define GPUSIM_REINTERPRET(name, From, To) \
    static inline To name(From value) {    \
        union {                            \
            From from;                     \
            To to;                         \
        } bits = {value};                  \
        return bits.to;                    \
    }

GPUSIM_REINTERPRET(__float_as_uint, float, unsigned)
GPUSIM_REINTERPRET(__uint_as_float, unsigned, float)
GPUSIM_REINTERPRET(__float_as_int, float, int)
GPUSIM_REINTERPRET(__int_as_float, int, float)
GPUSIM_REINTERPRET(__double_as_longlong, double, long long)
GPUSIM_REINTERPRET(__longlong_as_double, long long, double)

static inline int __popcll(unsigned long long bits) {
    return __builtin_popcountll(bits);
}

static inline int __clzll(long long bits) {
    return bits ? __builtin_clzll(bits) : 64;
}

static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

static inline long long __mul64hi(long long a, long long b) {
    return (__int128)a * b >> 64;
}

void *memcpy(void *to, const void *from, __SIZE_TYPE__ bytes);

// ---- Mathematics -------------------------------------------------------------------------------

#define GPUSIM_LIBM(T, f)                                                                         \
    T acos##f(T), acosh##f(T), asin##f(T), asinh##f(T), atan##f(T), atanh##f(T), cbrt##f(T),      \
        ceil##f(T), cos##f(T), cosh##f(T), erf##f(T), erfc##f(T), exp##f(T), exp2##f(T),          \
        exp10##f(T), expm1##f(T), fabs##f(T), floor##f(T), lgamma##f(T), log##f(T), log10##f(T),  \
        log1p##f(T), log2##f(T), logb##f(T), nearbyint##f(T), rint##f(T), round##f(T), sin##f(T), \
        sinh##f(T), sqrt##f(T), tan##f(T), tanh##f(T), tgamma##f(T), trunc##f(T);                 \
    T atan2##f(T, T), copysign##f(T, T), fdim##f(T, T), fmax##f(T, T), fmin##f(T, T),             \
        fmod##f(T, T), hypot##f(T, T), nextafter##f(T, T), pow##f(T, T), remainder##f(T, T);      \
    T fma##f(T, T, T), ldexp##f(T, int), scalbn##f(T, int), frexp##f(T, int *), modf##f(T, T *);  \
    int ilogb##f(T);                                                                              \
    long long llrint##f(T), llround##f(T);                                                        \
    static inline T rsqrt##f(T x) {                                                               \
        return 1 / sqrt(x);                                                                       \
    }

GPUSIM_LIBM(double, )
GPUSIM_LIBM(float, f)

#define isnan(x) __builtin_isnan(x)
#define isinf(x) (__builtin_isinf(x) != 0)
#define isfinite(x) __builtin_isfinite(x)
#define signbit(x) (__builtin_signbit(x) != 0)

// ---- Undefined behaviour -----------------------------------------------------------------------

// The compiler's checks call these in place of a sanitizer's library. Each is given a record that
// begins with the place in the source.
struct GpusimPlace {
    const char *file;
    int line;
};

#define GPUSIM_HANDLER(check, kind)                                                          \
    void gpusim_on_##check(const struct GpusimPlace *place) __asm__("__ubsan_handle_" #check \
                                                                    "_abort");               \
    void gpusim_on_##check(const struct GpusimPlace *place) {                                \
        gpusim_thread.trap(kind, place->line);                                               \
    }

GPUSIM_HANDLER(type_mismatch_v1, GPUSIM_MISALIGNED)
GPUSIM_HANDLER(out_of_bounds, GPUSIM_BAD_INDEX)
GPUSIM_HANDLER(add_overflow, GPUSIM_OVERFLOW)
GPUSIM_HANDLER(sub_overflow, GPUSIM_OVERFLOW)
GPUSIM_HANDLER(mul_overflow, GPUSIM_OVERFLOW)
GPUSIM_HANDLER(negate_overflow, GPUSIM_OVERFLOW)
GPUSIM_HANDLER(shift_out_of_bounds, GPUSIM_BAD_SHIFT)
GPUSIM_HANDLER(divrem_overflow, GPUSIM_BAD_DIVISION)
