// Filling in the caller's tenon_error.

#include "base/error.h"

#include <stdio.h>

tenon_status error_set_list(tenon_error *error, tenon_status status, const char *format,
                            va_list arguments) {
    if (error) {
        error->status = status;
        vsnprintf(error->message, sizeof error->message, format, arguments);
    }
    return status;
}

tenon_status error_set(tenon_error *error, tenon_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error, status, format, arguments);
    va_end(arguments);
    return status;
}

tenon_status error_add_context(tenon_error *error, tenon_status status, const char *format, ...) {
    if (!error)
        return status;
    tenon_error cause = *error;
    tenon_error context;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&context, status, format, arguments);
    va_end(arguments);
    return error_set(error, status, "%s: %.*s", context.message, (int)sizeof cause.message - 1,
                     cause.message);
}
