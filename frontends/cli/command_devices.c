// tenon devices

#include <stdio.h>

#include "cli.h"

static json_t *describe_device(tenon_runtime *runtime, const char *name) {
    tenon_device *device;
    tenon_error error;
    bool opens = tenon_device_open(runtime, name, &device, &error) == TENON_OK;
    return json_pack("{s:o, s:o, s:o}", "name", json_text(name), "description",
                     json_text(opens ? tenon_device_description(device) : NULL), "problem",
                     json_text(opens ? NULL : error.message));
}

static json_t *describe_plugin(tenon_runtime *runtime, const tenon_plugin_report *plugin) {
    json_t *devices = json_array();
    for (int i = 0; i < plugin->device_count; i++) {
        char name[512];
        snprintf(name, sizeof name, "%s:%d", plugin->name, i);
        json_array_append_new(devices, describe_device(runtime, name));
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "name", json_text(plugin->name), "manifest",
                     json_text(plugin->manifest), "library", json_text(plugin->library), "problem",
                     json_text(plugin->problem), "devices", devices);
}

static const char *field(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? printable(text) : NULL;
}

static void print_plugin(const json_t *plugin) {
    if (field(plugin, "problem"))
        printf("%-10s skipped: %s\n%-10s see %s\n", field(plugin, "name"), field(plugin, "problem"),
               "", field(plugin, "manifest"));
    const json_t *devices = json_object_get(plugin, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        const char *problem = field(device, "problem");
        printf("%-10s %s\n", field(device, "name"),
               problem ? problem : field(device, "description"));
    }
}

void command_devices(const Arguments *arguments) {
    tenon_runtime *runtime;
    tenon_device *device;
    tenon_error error;
    require(tenon_runtime_create(NULL, &runtime, &error), &error);
    if (arguments->device)
        require(tenon_device_open(runtime, arguments->device, &device, &error), &error);
    json_t *plugins = json_array();
    const tenon_plugin_report *plugin;
    for (int i = 0; (plugin = tenon_runtime_plugin(runtime, i)); i++)
        json_array_append_new(plugins, describe_plugin(runtime, plugin));
    if (arguments->json)
        print_json(json_pack("{s:O}", "plugins", plugins));
    else if (json_array_size(plugins) == 0)
        printf("No manifest was found, in TENON_PLUGIN_PATH or in tenon/plugins.d beside the "
               "library.\n");
    for (size_t i = 0; !arguments->json && i < json_array_size(plugins); i++)
        print_plugin(json_array_get(plugins, i));
    json_decref(plugins);
    tenon_runtime_release(runtime);
}
