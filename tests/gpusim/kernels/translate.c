// Turns device code into a C file: the prelude, the program with a section of shared memory for
// each kernel, and a table of the kernels with a function that calls each.

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/kernels.h"

// abi.h and prelude.h.
static const unsigned char prelude[] = {
#include "prelude.inc"
};

typedef struct Signature {
    char name[256];
    unsigned launch_bound;
    const char *parameters[MAX_PARAMETERS];
    char kinds[MAX_PARAMETERS + 1];
} Signature;

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

static int parameter_length(const char *parameter) {
    return (int)strcspn(parameter, ",)\n");
}

// These return NULL, or what is wrong.
static const char *parse_parameters(const char *text, Signature *signature) {
    int count = 0;
    bool more = *text != ')' && strncmp(text, "void)", 5) != 0;
    while (more) {
        int length = parameter_length(text);
        if (text[length] != ',' && text[length] != ')')
            return "a kernel's parameters must be on its first line";
        if (count == MAX_PARAMETERS)
            return "the kernel has more than 4096 bytes of parameters";
        signature->parameters[count] = text;
        signature->kinds[count++] = memchr(text, '*', length) ? 'p' : 'i';
        more = text[length] == ',';
        text += length + 1;
    }
    signature->kinds[count] = '\0';
    return NULL;
}

static const char *parse_signature(const char *text, Signature *signature) {
    static const char opening[] = "__global__ void __launch_bounds__(";
    static const char expected[] = "expected __global__ void __launch_bounds__(N) name(";
    if (strncmp(text, opening, strlen(opening)) != 0)
        return expected;
    char *end;
    unsigned long bound = strtoul(text + strlen(opening), &end, 10);
    if (*end == ',') // the blocks that should fit at once, which is only a hint
        strtoul(end + 1, &end, 10);
    if (*end != ')')
        return expected;
    if (bound < 1 || bound > MAX_BLOCK_THREADS)
        return "the launch bound must be from 1 to 1024";
    signature->launch_bound = (unsigned)bound;

    const char *name = skip_spaces(end + 1);
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_')
        length++;
    if (length == 0 || length >= sizeof signature->name || name[length] != '(')
        return expected;
    memcpy(signature->name, name, length);
    signature->name[length] = '\0';
    return parse_parameters(skip_spaces(name + length + 1), signature);
}

// Where a kernel's signature begins in the line, if one does.
static const char *find_kernel(const char *line, size_t length) {
    const char *kernel = memmem(line, length, "__global__", strlen("__global__"));
    if (!kernel || *skip_spaces(line) == '#' || memmem(line, kernel - line, "//", 2))
        return NULL;
    return kernel;
}

static void write_caller(FILE *out, const Signature *signature) {
    const char *name = signature->name;
    // The linker defines these, unless the kernel has no shared memory.
    fprintf(out,
            "extern __attribute__((weak, visibility(\"hidden\"))) char __start_shared_%s[], "
            "__stop_shared_%s[];\n",
            name, name);
    for (int i = 0; signature->kinds[i]; i++)
        if (signature->kinds[i] == 'i')
            fprintf(out,
                    "_Static_assert(sizeof(struct { %.*s; }) == 8, "
                    "\"parameter %d of %s must have 8 bytes\");\n",
                    parameter_length(signature->parameters[i]), signature->parameters[i], i, name);
    fprintf(out, "static void gpusim_call_%s(const unsigned long long *gpusim_words) {\n    %s(",
            name, name);
    for (int i = 0; signature->kinds[i]; i++)
        fprintf(out, "%s%sgpusim_words[%d]", i ? ", " : "",
                signature->kinds[i] == 'p' ? "(void *)" : "", i);
    fputs(");\n}\n", out);
}

static void write_row(FILE *out, const Signature *signature) {
    const char *name = signature->name;
    fprintf(out, "    {\"%s\", \"%s\", %u, gpusim_call_%s, __start_shared_%s, __stop_shared_%s},\n",
            name, signature->kinds, signature->launch_bound, name, name, name);
}

static void write_table(FILE *out, const List *signatures) {
    fputs("#line 1 \"table\"\n", out);
    for (size_t i = 0; i < signatures->count; i++)
        write_caller(out, signatures->items[i]);
    fputs("static const GpusimKernel gpusim_kernels[] = {\n", out);
    for (size_t i = 0; i < signatures->count; i++)
        write_row(out, signatures->items[i]);
    fputs("    {0}};\n"
          "__attribute__((visibility(\"default\")))\n"
          "const GpusimModule gpusim_module = {&gpusim_thread, gpusim_kernels};\n",
          out);
}

static bool write_program(FILE *out, const char *line, List *signatures, FILE *log) {
    fputs("#line 1 \"program\"\n", out);
    for (int number = 1; *line; number++) {
        size_t length = strcspn(line, "\n");
        const char *kernel = find_kernel(line, length);
        if (kernel) {
            Signature *signature = zeroed(sizeof *signature);
            list_append(signatures, signature);
            const char *problem = parse_signature(kernel, signature);
            if (problem) {
                fprintf(log, "program:%d: error: %s\n", number, problem);
                return false;
            }
            fprintf(out,
                    "#undef __shared__\n#define __shared__ GPUSIM_SHARED(\"shared_%s\")\n"
                    "#line %d\n",
                    signature->name, number);
        }
        fprintf(out, "%.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
    return true;
}

bool translate_program(const char *source, SimVendor vendor, FILE *out, FILE *log) {
    if (vendor == SIM_CUDA)
        fputs("#define GPUSIM_CUDA\n", out);
    fwrite(prelude, 1, sizeof prelude, out);
    List signatures = {0};
    bool valid = write_program(out, source, &signatures, log);
    if (valid)
        write_table(out, &signatures);
    for (size_t i = 0; i < signatures.count; i++)
        free(signatures.items[i]);
    list_clear(&signatures);
    return valid;
}
