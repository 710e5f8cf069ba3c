// The host's side of a test program's transfers.

#include "support/host.h"

#include <string.h>

#include "base/shape.h"
#include "base/table.h"

static void note_call(Host *host, const tenon_transfer *transfer) {
    host->digest = hash_mix(hash_mix(host->digest, transfer->channel), transfer->count);
    host->calls++;
}

// Small whole numbers, as the random programs need.
static void fill(const tenon_transfer *transfer, int seed) {
    for (int i = 0; i < transfer->count; i++) {
        Shape shape = transfer->shapes[i];
        for (int64_t k = 0; k < tenon_shape_elements(shape); k++)
            tenon_element_set(shape.type, (char *)transfer->arrays[i] + k * type_bytes(shape.type),
                              (double)((seed + i + k) % 5));
    }
}

static tenon_status give(void *context, const tenon_transfer *transfer, tenon_error *error) {
    Host *host = context;
    note_call(host, transfer);
    fill(transfer, host->calls);
    return TENON_OK;
}

// Until the recv is done, its arrays hold only what is needed to fill them then.
static tenon_status promise(void *context, const tenon_transfer *transfer, tenon_error *error) {
    Host *host = context;
    note_call(host, transfer);
    for (int i = 0; i < transfer->count; i++)
        memset(transfer->arrays[i], 100 + host->calls % 5, tenon_shape_bytes(transfer->shapes[i]));
    return TENON_OK;
}

static tenon_status deliver(void *context, const tenon_transfer *transfer, tenon_error *error) {
    for (int i = 0; i < transfer->count; i++) {
        if (tenon_shape_bytes(transfer->shapes[i]) > 0) {
            fill(transfer, *(const char *)transfer->arrays[i]);
            break;
        }
    }
    return TENON_OK;
}

static tenon_status take(void *context, const tenon_transfer *transfer, tenon_error *error) {
    Host *host = context;
    note_call(host, transfer);
    for (int i = 0; i < transfer->count; i++) {
        Shape shape = transfer->shapes[i];
        const char *elements = transfer->arrays[i];
        tenon_type part = tenon_type_of_part(shape.type);
        if (!type_is_float(part))
            host->digest = hash_bytes(host->digest, elements, tenon_shape_bytes(shape));
        // The sign of a zero is open.
        for (size_t at = 0; type_is_float(part) && at < tenon_shape_bytes(shape);
             at += type_bytes(part)) {
            double value = tenon_element_get(part, elements + at) + 0.0;
            host->digest = hash_bytes(host->digest, &value, sizeof value);
        }
    }
    return TENON_OK;
}

void host_start(Host *host, bool is_late) {
    *host = (Host){{sizeof host->callbacks, host, take, take, is_late ? promise : give, give,
                    is_late ? deliver : NULL}};
}
