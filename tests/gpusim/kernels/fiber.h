// Fibers: a stack for each thread of a block, and a cheap way to go from one to another.

#ifndef GPUSIM_FIBER_H
#define GPUSIM_FIBER_H

#if defined(__x86_64__) && !defined(GPUSIM_PORTABLE_FIBERS)
#define FIBERS_IN_ASSEMBLY
typedef void *Fiber; // Its stack pointer.
#else
#include <ucontext.h>
typedef ucontext_t Fiber;
#endif

// Makes a fiber that will call `entry`, which must not return, on the stack of that number.
void fiber_initialize(Fiber *fiber, unsigned stack, void (*entry)(void));
void fiber_switch(Fiber *from, Fiber *to);

#endif
