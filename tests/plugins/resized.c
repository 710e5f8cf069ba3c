// The plugin that `tenon new-backend` writes, as an older or a newer plugin.h would have built it:
// with a table and info structs that are shorter, or longer, than the core's.

#include <string.h>

#include "sdk/common.h"

const tenon_plugin *template_plugin_entry(const tenon_host *host);

// What lies past a short struct, and fills a long one's new members. As a function it would crash,
// and as a count or a size it would fail.
enum { JUNK = 0x7f };

static const bool is_longer = IS_LONGER;
static const tenon_plugin *plain;

// A newer plugin fills in all that it knows. An older one may assign its whole, short struct.
static void resize(void *info, size_t short_size, size_t core_size, size_t room) {
    if (is_longer)
        memset((char *)info + core_size, JUNK, room - core_size);
    memcpy(info, is_longer ? &room : &short_size, sizeof(size_t));
}

static tenon_status open_device(int32_t index, tenon_backend **out_backend, tenon_device_info *info,
                                tenon_error *error) {
    if (info->size != sizeof *info)
        return plugin_fail(error, TENON_INTERNAL, "the device's info lacks its size");
    TRY(plain->open_device(index, out_backend, info, error));
    resize(info, offsetof(tenon_device_info, takes_programs), sizeof *info, TENON_DEVICE_INFO_ROOM);
    return TENON_OK;
}

static tenon_status compile(tenon_backend *backend, const tenon_region *region,
                            tenon_kernel_info *info, tenon_error *error) {
    if (info->size != sizeof *info)
        return plugin_fail(error, TENON_INTERNAL, "the kernel's info lacks its size");
    TRY(plain->compile(backend, region, info, error));
    resize(info, offsetof(tenon_kernel_info, warning_count), sizeof *info, TENON_KERNEL_INFO_ROOM);
    return TENON_OK;
}

typedef struct LongerHost {
    size_t size;
    char known[sizeof(tenon_host) - sizeof(size_t)];
    void (*new_service)(void);
} LongerHost;

const tenon_plugin *tenon_plugin_entry(const tenon_host *host) {
    static struct {
        tenon_plugin known;
        void (*new_functions[8])(void);
    } table;
    if (!TENON_HAS(host, element_set) || TENON_HAS((const LongerHost *)host, new_service))
        return NULL;
    plain = template_plugin_entry(host);
    memset(&table, JUNK, sizeof table);
    memcpy(&table, plain, is_longer ? sizeof *plain : offsetof(tenon_plugin, array_bytes));
    table.known.size = is_longer ? sizeof table : offsetof(tenon_plugin, array_bytes);
    table.known.open_device = open_device;
    table.known.compile = compile;
    return &table.known;
}
