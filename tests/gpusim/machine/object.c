// Objects, and the handles that stand for them. A handle is a number in disguise: following one
// crashes, and a stale one is always recognized.

#include <stdlib.h>
#include <string.h>

#include "machine/internal.h"

static const uint64_t FIRST_HANDLE = (uint64_t)1 << 53;
enum { HANDLE_STEP = 16 };

static List objects; // By handle; NULL once destroyed.

void put_pointer(void *out, const void *pointer) {
    memcpy(out, &pointer, sizeof pointer);
}

void *object_create(const char *kind, size_t bytes, void (*dispose)(SimObject *object)) {
    SimObject *object = zeroed(bytes);
    *object =
        (SimObject){.kind = kind, .device = caller()->device, .references = 1, .dispose = dispose};
    return object;
}

void *object_retain(SimObject *object) {
    object->references++;
    return object;
}

void object_release(SimObject *object) {
    if (--object->references > 0)
        return;
    if (object->dispose)
        object->dispose(object);
    free(object);
}

static uint64_t index_of(const void *handle) {
    return ((uintptr_t)handle - FIRST_HANDLE) / HANDLE_STEP;
}

void object_publish_part(SimObject *object) {
    uint64_t handle = FIRST_HANDLE + objects.count * HANDLE_STEP;
    memcpy(&object->handle, &handle, sizeof handle);
    list_append(&objects, object);
}

void object_destroy_part(SimObject *object) {
    objects.items[index_of(object->handle)] = NULL;
    object->destroyed = true;
    object_release(object);
}

void object_publish(SimObject *object, void *out_handle) {
    object_publish_part(object);
    counts.live_objects++;
    if (object->device)
        object->device->objects++;
    if (out_handle)
        put_pointer(out_handle, object->handle);
}

void object_destroy(SimObject *object) {
    counts.live_objects--;
    if (object->device)
        object->device->objects--;
    object_destroy_part(object);
}

SimStatus sim_create(const char *kind, size_t bytes, void *out_handle) {
    REQUIRE(out_handle, "the pointer for the new %s is null", kind);
    object_publish(object_create(kind, bytes, NULL), out_handle);
    return SIM_OK;
}

void *sim_find(const char *kind, const void *handle) {
    uint64_t index = index_of(handle);
    SimObject *object = index < objects.count ? objects.items[index] : NULL;
    if (!object && index < objects.count)
        sim_violation(SIM_INVALID_HANDLE, "the %s was destroyed", kind);
    else if (!object || object->handle != handle || strcmp(object->kind, kind) != 0)
        sim_violation(SIM_INVALID_HANDLE, "%p is no %s", handle, kind);
    else if (object->device && object->device != caller()->device)
        sim_violation(SIM_INVALID_HANDLE, "the %s belongs to device %d, which is not current", kind,
                      object->device->ordinal);
    else
        return object;
    return NULL;
}

SimStatus sim_destroy(const char *kind, const void *handle) {
    FIND(SimObject, object, kind, handle);
    object_destroy(object);
    return SIM_OK;
}
