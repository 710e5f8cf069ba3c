// Copies and fills. They touch memory, the host's included, when they run.

#include <string.h>

#include "machine/work.h"

enum { SETUP_NANOSECONDS = 1000, BYTES_PER_NANOSECOND = 64 };

typedef struct Transfer {
    Command command;
    char *to, *from;
    size_t bytes;
    unsigned char value;
    long long *count;
} Transfer;

static SimStatus run_transfer(const Command *command) {
    const Transfer *transfer = (const Transfer *)command;
    if (transfer->bytes == 0)
        return SIM_OK;
    if (command->kind == COMMAND_FILL) {
        memset(transfer->to, transfer->value, transfer->bytes);
    } else {
        memcpy(transfer->to, transfer->from, transfer->bytes);
        *transfer->count += (long long)transfer->bytes;
    }
    return SIM_OK;
}

static Transfer *transfer_create(CommandKind kind, size_t bytes) {
    Transfer *transfer = command_create(kind, sizeof *transfer, run_transfer);
    transfer->bytes = bytes;
    transfer->command.nanoseconds = SETUP_NANOSECONDS + (int64_t)(bytes / BYTES_PER_NANOSECOND);
    return transfer;
}

static SimStatus use_end(Transfer *transfer, const char *role, uint64_t address, Space space,
                         char **out_host) {
    if (transfer->bytes == 0)
        return SIM_OK;
    return use_memory(&transfer->command, role, address, transfer->bytes, space, out_host);
}

static SimStatus prepare_copy(Transfer *transfer, uint64_t to, Space to_space, uint64_t from,
                              Space from_space) {
    TRY(use_end(transfer, "the destination", to, to_space, &transfer->to));
    TRY(use_end(transfer, "the source", from, from_space, &transfer->from));
    REQUIRE((to > from ? to - from : from - to) >= transfer->bytes,
            "the source and the destination overlap");
    return SIM_OK;
}

static SimStatus submit_copy(uint64_t to, Space to_space, uint64_t from, Space from_space,
                             size_t bytes, long long *count, void *stream) {
    Transfer *transfer = transfer_create(COMMAND_COPY, bytes);
    transfer->count = count;
    SimStatus prepared = prepare_copy(transfer, to, to_space, from, from_space);
    return command_submit(&transfer->command, prepared, stream);
}

SimStatus sim_upload(uint64_t to, const void *from, size_t bytes, void *stream) {
    return submit_copy(to, SPACE_DEVICE, (uintptr_t)from, SPACE_PINNED, bytes,
                       &counts.bytes_uploaded, stream);
}

SimStatus sim_download(void *to, uint64_t from, size_t bytes, void *stream) {
    return submit_copy((uintptr_t)to, SPACE_PINNED, from, SPACE_DEVICE, bytes,
                       &counts.bytes_downloaded, stream);
}

SimStatus sim_copy(uint64_t to, uint64_t from, size_t bytes, void *stream) {
    return submit_copy(to, SPACE_DEVICE, from, SPACE_DEVICE, bytes, &counts.bytes_copied, stream);
}

SimStatus sim_fill(uint64_t to, unsigned char value, size_t bytes, void *stream) {
    Transfer *transfer = transfer_create(COMMAND_FILL, bytes);
    transfer->value = value;
    SimStatus prepared = use_end(transfer, "the destination", to, SPACE_DEVICE, &transfer->to);
    return command_submit(&transfer->command, prepared, stream);
}
