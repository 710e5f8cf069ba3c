// A caching allocator.

#include "sdk/block_cache.h"

#include <stdlib.h>
#include <string.h>

typedef struct CachedBlock {
    uint64_t memory;
    size_t bytes;
    bool in_use;
} CachedBlock;

static void remove_block(BlockCache *cache, size_t index) {
    cache->count--;
    memmove(&cache->blocks[index], &cache->blocks[index + 1],
            (cache->count - index) * sizeof(CachedBlock));
}

static void trim(BlockCache *cache, size_t max_idle_bytes) {
    for (size_t i = 0; cache->idle_bytes > max_idle_bytes;) {
        if (cache->blocks[i].in_use) {
            i++;
            continue;
        }
        cache->release(cache->backend, cache->blocks[i].memory);
        cache->idle_bytes -= cache->blocks[i].bytes;
        remove_block(cache, i);
    }
}

// A block that cannot be tracked is simply released when it comes back.
static void track(BlockCache *cache, CachedBlock block) {
    if (cache->count == cache->capacity) {
        size_t capacity = 2 * cache->capacity + 16;
        CachedBlock *larger = realloc(cache->blocks, capacity * sizeof *larger);
        if (!larger)
            return;
        cache->blocks = larger;
        cache->capacity = capacity;
    }
    cache->blocks[cache->count++] = block;
}

static tenon_status take_block(BlockCache *cache, size_t bytes, uint64_t *out_memory,
                               tenon_error *error) {
    for (size_t i = cache->count; cache->idle_bytes >= bytes && i-- > 0;) {
        CachedBlock *block = &cache->blocks[i];
        if (!block->in_use && block->bytes == bytes) {
            block->in_use = true;
            cache->idle_bytes -= bytes;
            *out_memory = block->memory;
            return TENON_OK;
        }
    }
    tenon_status status = cache->allocate(cache->backend, bytes, out_memory, error);
    if (status == TENON_OUT_OF_MEMORY && cache->idle_bytes > 0) {
        trim(cache, 0);
        status = cache->allocate(cache->backend, bytes, out_memory, error);
    }
    if (status == TENON_OK && bytes >= cache->min_cached_bytes)
        track(cache, (CachedBlock){*out_memory, bytes, true});
    return status;
}

tenon_status block_cache_allocate(BlockCache *cache, size_t bytes, uint64_t *out_memory,
                                  tenon_error *error) {
    pthread_mutex_lock(&cache->lock);
    tenon_status status = take_block(cache, bytes, out_memory, error);
    pthread_mutex_unlock(&cache->lock);
    return status;
}

void block_cache_release(BlockCache *cache, uint64_t memory) {
    pthread_mutex_lock(&cache->lock);
    size_t i = cache->count;
    while (i > 0 && cache->blocks[i - 1].memory != memory)
        i--;
    if (i == 0) {
        cache->release(cache->backend, memory);
    } else {
        size_t bytes = cache->blocks[i - 1].bytes;
        remove_block(cache, i - 1);
        track(cache, (CachedBlock){memory, bytes, false});
        cache->idle_bytes += bytes;
        trim(cache, cache->max_idle_bytes);
    }
    pthread_mutex_unlock(&cache->lock);
}

void block_cache_empty(BlockCache *cache) {
    pthread_mutex_lock(&cache->lock);
    trim(cache, 0);
    pthread_mutex_unlock(&cache->lock);
}

void block_cache_destroy(BlockCache *cache) {
    trim(cache, 0);
    free(cache->blocks);
    pthread_mutex_destroy(&cache->lock);
}
