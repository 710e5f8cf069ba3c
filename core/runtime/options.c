// Options, and the environment variables that give their defaults.

#include "runtime/options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/numbers.h"
#include "runtime/sized.h"

enum { MAX_AUTOTUNE_LEVEL = 4 };
#define MAX_REDZONE_BYTES (INT64_C(1) << 40)

static const tenon_options defaults = {sizeof defaults, .autotune_level = -1, .redzone_bytes = -1,
                                       .memory_limit = -1};

const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

tenon_status read_flag_variable(const char *name, bool *flag, tenon_error *error) {
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    const char *value = variable(name);
    if (!value)
        return TENON_OK;
    for (int i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *flag = i % 2;
            return TENON_OK;
        }
    }
    return error_set(error, TENON_INVALID, "expected %s to be 0 or 1, found '%.100s'", name, value);
}

static tenon_status read_number_variable(const char *name, int64_t most, int64_t *number,
                                         tenon_error *error) {
    const char *value = variable(name);
    if (!value)
        return TENON_OK;
    char *end;
    *number = strtoll(value, &end, 10);
    if (*end || *number < 0 || *number > most)
        return error_set(error, TENON_INVALID,
                         "expected %s to be from 0 to %" PRId64 ", found '%.100s'", name, most,
                         value);
    return TENON_OK;
}

tenon_status tenon_options_initialize(tenon_options *options, size_t size, tenon_error *error) {
    if (size < offsetof(tenon_options, dump_context) + sizeof(void *))
        return error_set(error, TENON_INVALID, "expected sizeof(tenon_options), found %zu", size);
    tenon_options ours = defaults;
    int64_t threads = ours.threads;
    int64_t level = ours.autotune_level;
    TRY(read_number_variable("TENON_THREADS", MAX_THREADS, &threads, error));
    TRY(read_number_variable("TENON_AUTOTUNE_LEVEL", MAX_AUTOTUNE_LEVEL, &level, error));
    TRY(read_number_variable("TENON_REDZONE_BYTES", MAX_REDZONE_BYTES, &ours.redzone_bytes, error));
    TRY(read_flag_variable("TENON_EXACT", &ours.exact, error));
    TRY(read_flag_variable("TENON_REFERENCE", &ours.reference, error));
    TRY(read_flag_variable("TENON_NO_FALLBACK", &ours.no_fallback, error));
    TRY(read_flag_variable("TENON_DETERMINISTIC", &ours.deterministic, error));
    TRY(read_flag_variable("TENON_NO_CACHE", &ours.no_cache, error));
    TRY(read_flag_variable("TENON_STRICT_DONATION", &ours.strict_donation, error));
    TRY(read_flag_variable("TENON_NO_FOLDING", &ours.no_folding, error));
    TRY(read_flag_variable("TENON_NARROW_F64", &ours.narrow_f64, error));
    TRY(read_number_variable("TENON_MEMORY_LIMIT", INT64_MAX, &ours.memory_limit, error));
    ours.cache_folder = variable("TENON_CACHE_FOLDER");
    ours.size = size;
    ours.threads = (int32_t)threads;
    ours.autotune_level = (int32_t)level;
    memset(options, 0, size);
    memcpy(options, &ours, MIN(size, sizeof ours));
    return TENON_OK;
}

tenon_status options_complete(const tenon_options *given, tenon_options *out_options,
                              tenon_error *error) {
    if (!given)
        return tenon_options_initialize(out_options, sizeof *out_options, error);
    TRY(TAKE_SIZED(tenon_options, dump_context, given, out_options, error));
    if (given->threads < 0 || given->threads > MAX_THREADS)
        return error_set(error, TENON_INVALID, "expected from 0 to %d threads, found %d",
                         MAX_THREADS, given->threads);
    if (given->autotune_level < -1 || given->autotune_level > MAX_AUTOTUNE_LEVEL)
        return error_set(error, TENON_INVALID, "expected an autotune level from 0 to %d, found %d",
                         MAX_AUTOTUNE_LEVEL, given->autotune_level);
    if (given->redzone_bytes < -1 || given->redzone_bytes > MAX_REDZONE_BYTES)
        return error_set(error, TENON_INVALID, "expected a redzone of at most 2^40 bytes");
    return TENON_OK;
}
