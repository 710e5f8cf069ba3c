// What the machine and a compiled module know of each other. This text also goes before every
// program, so it includes nothing and keeps to names that no program uses.

#ifndef GPUSIM_ABI_H
#define GPUSIM_ABI_H

typedef enum GpusimTrap {
    GPUSIM_MISALIGNED,
    GPUSIM_BAD_INDEX,
    GPUSIM_OVERFLOW,
    GPUSIM_BAD_SHIFT,
    GPUSIM_BAD_DIVISION,
    GPUSIM_PARTIAL_MASK,
} GpusimTrap;

typedef enum GpusimShuffle { GPUSIM_XOR, GPUSIM_UP } GpusimShuffle;

typedef struct GpusimIndex {
    unsigned x;
} GpusimIndex;

// The machine runs one thread at a time, and fills this in for it.
typedef struct GpusimThread {
    GpusimIndex thread, block, block_size, grid_size;
    void (*barrier)(int line);
    int (*shuffle)(GpusimShuffle kind, int value, unsigned operand, int line);
    void (*trap)(GpusimTrap trap, int line);
} GpusimThread;

typedef struct GpusimKernel {
    const char *name;
    const char *parameters; // A letter for each: p for a pointer, i for an integer.
    unsigned launch_bound;
    void (*call)(const unsigned long long *arguments);
    char *shared_begin, *shared_end;
} GpusimKernel;

// A module exports only this, as gpusim_module.
typedef struct GpusimModule {
    GpusimThread *thread;
    const GpusimKernel *kernels; // Ends with one that has no name.
} GpusimModule;

#endif
