// A report is JSON, as docs/conformance.md describes it. Every other form is made from that.

#ifndef TENON_CONFORM_REPORT_H
#define TENON_CONFORM_REPORT_H

#include "conform/conform.h"

typedef struct VerdictName {
    const char *field, *words;
} VerdictName;

extern const VerdictName verdict_names[VERDICT_COUNT];

// report.c
json_t *make_report(const Arguments *arguments, const Identity *device, Cases cases,
                    const Outcome *outcomes);
json_t *merge_reports(const char *const *paths, int count);
void print_report(const json_t *report);

// The empty string if there is no such member.
const char *text_at(const json_t *holder, const char *key);
Verdict verdict_of(const json_t *entry);
size_t device_of(const json_t *entry);
// On one device, or on all if that is negative.
int count_verdicts(const json_t *report, int device, Verdict verdict);

// reproduce.c: the command for a case that failed, after writing the file that it needs. The caller
// frees it.
char *prepare_reproduction(const Arguments *arguments, const Identity *device, const Case *test);

// junit.c and matrix_page.c
void write_junit(const char *path, const json_t *report);
void write_matrix_page(const char *path, const json_t *report);

#endif
