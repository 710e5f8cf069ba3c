// A pool of streams for one device.

#include "sdk/stream_pool.h"

static PooledStream *pooled(tenon_stream *stream) {
    return (PooledStream *)stream;
}

static tenon_stream *take_idle(StreamPool *pool, tenon_priority priority) {
    pthread_mutex_lock(&pool->lock);
    tenon_stream *stream = pool->idle[priority];
    if (stream)
        pool->idle[priority] = pooled(stream)->next;
    pthread_mutex_unlock(&pool->lock);
    return stream;
}

static tenon_status create_stream(StreamPool *pool, tenon_priority priority,
                                  tenon_stream **out_stream, tenon_error *error) {
    TRY(pool->create(pool->backend, priority, out_stream, error));
    pooled(*out_stream)->priority = priority;
    return TENON_OK;
}

// Work can fail after its stream has come back, so this is the time to ask.
tenon_status stream_pool_borrow(StreamPool *pool, tenon_priority priority,
                                tenon_stream **out_stream, tenon_error *error) {
    while ((*out_stream = take_idle(pool, priority))) {
        if (!pool->is_in_error || !pool->is_in_error(pool->backend, *out_stream))
            return TENON_OK;
        pool->destroy(pool->backend, *out_stream);
    }
    return create_stream(pool, priority, out_stream, error);
}

void stream_pool_return(StreamPool *pool, tenon_stream *stream) {
    tenon_priority priority = pooled(stream)->priority;
    pthread_mutex_lock(&pool->lock);
    pooled(stream)->next = pool->idle[priority];
    pool->idle[priority] = stream;
    pthread_mutex_unlock(&pool->lock);
}

tenon_status stream_pool_stock(StreamPool *pool, tenon_priority priority, int count,
                               tenon_error *error) {
    for (int i = 0; i < count; i++) {
        tenon_stream *stream;
        TRY(create_stream(pool, priority, &stream, error));
        stream_pool_return(pool, stream);
    }
    return TENON_OK;
}

void stream_pool_destroy(StreamPool *pool) {
    for (int priority = 0; priority < PRIORITY_COUNT; priority++)
        for (tenon_stream *stream; (stream = take_idle(pool, priority));)
            pool->destroy(pool->backend, stream);
    pthread_mutex_destroy(&pool->lock);
}
