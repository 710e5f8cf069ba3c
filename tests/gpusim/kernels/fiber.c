// Fibers: a few instructions on x86-64, and ucontext elsewhere.

#include "kernels/fiber.h"

#include <string.h>
#include <sys/mman.h>

#include "machine/internal.h"

enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10 };

static char *stack_bottom(unsigned stack) {
    static char *bottoms[MAX_BLOCK_THREADS];
    if (!bottoms[stack]) {
        char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        mprotect(checked(mapping == MAP_FAILED ? NULL : mapping), GUARD_BYTES, PROT_NONE);
        bottoms[stack] = mapping + GUARD_BYTES;
    }
    return bottoms[stack];
}

// The tops are staggered, or they would all share a few cache sets.
static size_t stack_size(unsigned stack) {
    return STACK_BYTES - (size_t)(stack % 128) * 448;
}

#ifdef FIBERS_IN_ASSEMBLY

enum { SAVED_REGISTERS = 6 };

__asm__(".pushsection .text\n"
        ".globl fiber_switch\n"
        ".hidden fiber_switch\n"
        ".type fiber_switch, @function\n"
        "fiber_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".popsection\n");

void fiber_initialize(Fiber *fiber, unsigned stack, void (*entry)(void)) {
    // The top word stands for the return address of `entry`.
    void **words = (void **)(stack_bottom(stack) + stack_size(stack)) - 2;
    memcpy(words, &entry, sizeof entry);
    words[1] = NULL;
    *fiber = words - SAVED_REGISTERS;
}

#else

void fiber_initialize(Fiber *fiber, unsigned stack, void (*entry)(void)) {
    getcontext(fiber);
    fiber->uc_stack = (stack_t){.ss_sp = stack_bottom(stack), .ss_size = stack_size(stack)};
    fiber->uc_link = NULL;
    makecontext(fiber, entry, 0);
}

void fiber_switch(Fiber *from, Fiber *to) {
    swapcontext(from, to);
}

#endif
