// tenon plan

#include <stdio.h>

#include "cli.h"

static json_t *json_remarks(const tenon_remark *const *remarks, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        const tenon_remark *remark = remarks[i];
        json_t *entry = json_shape(remark->shape);
        json_object_update_new(entry,
                               json_pack("{s:o, s:o, s:i, s:o}", "cause", json_text(remark->cause),
                                         "name", json_text(remark->name), "line", remark->line,
                                         "source", json_text(remark->source)));
        json_array_append_new(list, entry);
    }
    return list;
}

static void print_remarks(const char *title, const tenon_remark *const *remarks, int count) {
    printf("%-13s%d\n", title, count);
    for (int i = 0; i < count; i++) {
        const tenon_remark *remark = remarks[i];
        printf("  %s, %zu bytes, at %s", tenon_shape_label(remark->shape).text,
               tenon_shape_bytes(remark->shape), printable(remark->name));
        if (remark->source)
            printf(" (%s)", printable(remark->source));
        else if (remark->line > 0)
            printf(" (line %d)", remark->line);
        printf(":\n    %s\n", printable(remark->cause));
    }
}

void command_plan(const Arguments *arguments) {
    Compiled compiled = compile_program(arguments);
    const tenon_plan *plan = tenon_executable_plan(compiled.executable);
    const char *device = tenon_device_name(compiled.device);
    if (arguments->json) {
        print_json(json_pack("{s:o, s:I, s:I, s:I, s:I, s:i, s:i, s:o, s:o, s:o}", "device",
                             json_text(device), "temp_bytes", (json_int_t)plan->temp_bytes,
                             "lower_bound_bytes", (json_int_t)plan->lower_bound_bytes,
                             "scratch_bytes", (json_int_t)plan->scratch_bytes, "constant_bytes",
                             (json_int_t)plan->constant_bytes, "kernels", plan->kernel_count,
                             "streams", plan->stream_count, "tunings", json_tunings(plan), "copies",
                             json_remarks(plan->copies, plan->copy_count), "fallbacks",
                             json_remarks(plan->fallbacks, plan->fallback_count)));
    } else {
        printf("device       %s\n", device);
        printf("temporaries  %zu bytes, of which at most %zu are live at once\n", plan->temp_bytes,
               plan->lower_bound_bytes);
        printf("scratch      %zu bytes\n", plan->scratch_bytes);
        printf("constants    %zu bytes\n", plan->constant_bytes);
        printf("kernels      %d\n", plan->kernel_count);
        printf("streams      %d\n", plan->stream_count);
        print_remarks("copies", plan->copies, plan->copy_count);
        print_remarks("fallbacks", plan->fallbacks, plan->fallback_count);
        print_tunings(plan);
    }
    release_compiled(&compiled);
}
