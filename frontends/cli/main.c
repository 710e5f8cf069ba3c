// Finds the subcommand, and runs it.

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum { COMPILES = TAKES_PROGRAM | TAKES_DEVICE | TAKES_COMPILING };

static const Command commands[] = {
    {"devices", "List each plugin's devices, or why it did not load.", TAKES_DEVICE,
     command_devices},
    {"info", "Show a program's parameters and results.", TAKES_PROGRAM | TAKES_DEVICE,
     command_info},
    {"run", "Run a program, and print or save its results.",
     COMPILES | TAKES_INPUTS | TAKES_OUTPUT | TAKES_EXPECTED | TAKES_TIMEOUT, command_run},
    {"diff", "Run a program on two devices, and find the first operation at which they part.",
     COMPILES | TAKES_INPUTS | TAKES_OTHER_SIDE, command_diff},
    {"bench", "Time a program's compile and its runs.", COMPILES | TAKES_INPUTS | TAKES_RUNS,
     command_bench},
    {"plan", "Show a program's memory plan and copies, without running it.", COMPILES | TAKES_HTML,
     command_plan},
    {"compile", "Compile a program, for a device that need not be there, and list its functions.",
     COMPILES | TAKES_TARGET, command_compile},
    {"conform", "Test a device with the built-in suite, or with test files or folders of them.",
     TAKES_CASES | TAKES_TIMEOUT | TAKES_HTML | TAKES_DEVICE | TAKES_COMPILING | TAKES_TARGET,
     command_conform},
    {"new-backend", "Write a working plugin called NAME, with its CMake project, into DIR.",
     TAKES_PROJECT, command_new_backend},
    {NULL},
};

static void print_usage(FILE *to) {
    fprintf(to, "Usage: tenon COMMAND [OPTION...] [PROGRAM [INPUT...]]\n\n"
                "Compiles and runs tensor programs from JAX and other XLA front ends.\n\n");
    for (const Command *command = commands; command->name; command++)
        fprintf(to, "  %-13s%s\n", command->name, command->summary);
    fprintf(to, "\n`tenon COMMAND --help` lists a command's options.\n");
}

static void run_command(int count, char **words) {
    const Command *command = commands;
    while (command->name && strcmp(command->name, words[0]) != 0)
        command++;
    if (!command->name)
        fail(EXIT_BAD_INPUT, "there is no command '%s'; try `tenon --help`", words[0]);
    Arguments arguments = parse_arguments(command, count, words);
    command->run(&arguments);
    free((void *)arguments.inputs);
}

int main(int count, char **words) {
    signal(SIGXFSZ, SIG_IGN); // so that a file too large is an error that we can clean up after
    if (count < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    if (strcmp(words[1], "--help") == 0 || strcmp(words[1], "-h") == 0 ||
        strcmp(words[1], "help") == 0)
        print_usage(stdout);
    else if (strcmp(words[1], "--version") == 0)
        printf("tenon %s\n", tenon_version());
    else
        run_command(count - 1, words + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail(EXIT_FAILED, "cannot write to standard output: %s", strerror(errno));
    return 0;
}
