// Catches the processor's faults while a kernel runs, and at no other time.

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "kernels/kernels.h"

static const int trapped[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};

static struct sigaction previous[COUNT_OF(trapped)];
static pthread_t runner;
static sigjmp_buf escape;
static volatile sig_atomic_t caught;

static void restore_handlers(void) {
    for (size_t i = 0; i < COUNT_OF(trapped); i++)
        sigaction(trapped[i], &previous[i], NULL);
}

static void on_signal(int number) {
    if (pthread_equal(runner, pthread_self())) {
        caught = number;
        siglongjmp(escape, 1);
    }
    // Another thread has crashed. It will do so again, under the handler that it expects.
    restore_handlers();
}

int run_trapping_signals(void (*run)(void)) {
    // The fault may be a full stack.
    static char handler_stack[128 << 10];
    stack_t previous_stack;
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack},
                &previous_stack);
    runner = pthread_self();
    caught = 0;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(trapped); i++)
        sigaction(trapped[i], &action, &previous[i]);

    if (sigsetjmp(escape, 1) == 0)
        run();

    restore_handlers();
    sigaltstack(&previous_stack, NULL);
    return caught;
}
