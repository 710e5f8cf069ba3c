// Memory, lists and seeded choices for the machine's own use.

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine/internal.h"

void *checked(void *memory) {
    if (!memory) {
        fputs("gpusim: the host is out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *zeroed(size_t bytes) {
    return checked(calloc(1, bytes ? bytes : 1));
}

char *formatted(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void list_insert(List *list, size_t index, void *item) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 4;
        list->items = checked(realloc(list->items, list->capacity * sizeof(void *)));
    }
    memmove(&list->items[index + 1], &list->items[index], (list->count++ - index) * sizeof(void *));
    list->items[index] = item;
}

void list_append(List *list, void *item) {
    list_insert(list, list->count, item);
}

static size_t index_of(const List *list, const void *item) {
    size_t index = 0;
    while (index < list->count && list->items[index] != item)
        index++;
    return index;
}

bool list_contains(const List *list, const void *item) {
    return index_of(list, item) < list->count;
}

void list_append_new(List *list, void *item) {
    if (!list_contains(list, item))
        list_append(list, item);
}

void list_remove(List *list, const void *item) {
    size_t index = index_of(list, item);
    if (index == list->count)
        return;
    memmove(&list->items[index], &list->items[index + 1], (--list->count - index) * sizeof(void *));
}

void list_clear(List *list) {
    free(list->items);
    *list = (List){0};
}

static uint64_t random_state;

void seed_random(uint64_t seed) {
    random_state = seed;
}

// SplitMix64.
uint64_t random_below(uint64_t limit) {
    uint64_t bits = random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return limit > 1 ? (bits ^ bits >> 31) % limit : 0;
}

void poison(void *memory, size_t bytes) {
    static const unsigned char pattern[] = {0xfb, 0x7f, 0xfb, 0x7f, 0xfb, 0x7f, 0xfb, 0x7f};
    enum { CACHED_BYTES = 16 << 10 };
    size_t done = bytes < sizeof pattern ? bytes : sizeof pattern;
    if (done > 0)
        memcpy(memory, pattern, done);
    while (done < bytes) {
        size_t step = done < CACHED_BYTES ? done : CACHED_BYTES;
        step = step < bytes - done ? step : bytes - done;
        memcpy((char *)memory + done, memory, step);
        done += step;
    }
}
