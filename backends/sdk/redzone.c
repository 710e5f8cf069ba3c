// The redzone allocator.

#include "sdk/redzone.h"

static tenon_address first_redzone(const Guarded *guarded) {
    return (tenon_address){guarded->memory, 0};
}

static tenon_address second_redzone(const Guarded *guarded) {
    return address_after(guarded_address(guarded), guarded->bytes);
}

static tenon_status paint(const Rig *rig, const Guarded *guarded, tenon_error *error) {
    TRY(rig_poison(rig, first_redzone(guarded), guarded->redzone_bytes, error));
    return rig_poison(rig, second_redzone(guarded), guarded->redzone_bytes, error);
}

tenon_status guarded_allocate(const Rig *rig, size_t bytes, size_t redzone_bytes, Guarded *guarded,
                              tenon_error *error) {
    size_t rounded = (size_t)round_up((int64_t)redzone_bytes, (int64_t)rig->alignment);
    *guarded = (Guarded){.bytes = bytes, .redzone_bytes = rounded};
    TRY(rig->allocate(rig->backend, MAX(bytes + 2 * rounded, 1), &guarded->memory, error));
    guarded->is_allocated = true;
    return paint(rig, guarded, error);
}

void guarded_release(const Rig *rig, Guarded *guarded) {
    if (guarded->is_allocated)
        rig->release(rig->backend, guarded->memory);
    *guarded = (Guarded){0};
}

tenon_status guarded_check(const Rig *rig, const Guarded *guarded, Damage *out_damage,
                           tenon_error *error) {
    size_t size = guarded->redzone_bytes;
    size_t before;
    size_t after;
    TRY(rig_count_poison(rig, first_redzone(guarded), size, &before, error));
    TRY(rig_count_poison(rig, second_redzone(guarded), size, &after, error));
    if (after < size)
        *out_damage = (Damage){DAMAGE_AFTER, (int64_t)after};
    else if (before < size)
        *out_damage = (Damage){DAMAGE_BEFORE, (int64_t)before - (int64_t)size};
    else
        *out_damage = (Damage){NO_DAMAGE};
    return out_damage->side == NO_DAMAGE ? TENON_OK : paint(rig, guarded, error);
}
