// The table of functions, and the answers that do not depend on what is asked.

#include <pthread.h>

#include "pjrt/error.h"
#include "pjrt/extensions.h"

Error *plugin_initialize(Head *args) {
    return NULL;
}

// The caller writes its programs for this version of StableHLO, or for its own if that is older.
Error *plugin_attributes(PluginAttributesArgs *args) {
    static const int64_t version[] = {1, 25, 3};
    static const Setting attribute = {
        {sizeof attribute}, STRING("stablehlo_current_version"), SETTING_INTEGERS, version, 3};
    args->attributes = &attribute;
    args->count = 1;
    return NULL;
}

Error *answer_zero(IntArgs *args) {
    args->answer = 0;
    return NULL;
}

Error *answer_one(SizeArgs *args) {
    args->answer = 1;
    return NULL;
}

Error *answer_none(ListArgs *args) {
    args->items = NULL;
    args->count = 0;
    return NULL;
}

static Error *unimplemented(Head *args) {
    return error_new(CODE_UNIMPLEMENTED, "Tenon does not have this function of the PJRT API");
}

#define FILL(slot, name, ...) [slot] = (Slot *)name,
static Api api = {
    .head = {offsetof(Api, slots[PJRT_SLOT_COUNT]), &layouts_extension.base},
    .version = {{sizeof api.version}, PJRT_MAJOR, PJRT_MINOR},
    .slots = {PJRT_FUNCTIONS(FILL) PJRT_SHARED_SLOTS(FILL)},
};

// Callers do not check a slot for NULL.
static void fill_other_slots(void) {
    for (size_t i = 0; i < sizeof api.slots / sizeof *api.slots; i++)
        if (!api.slots[i])
            api.slots[i] = (Slot *)unimplemented;
}

const Api *GetPjrtApi(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_other_slots);
    return &api;
}
