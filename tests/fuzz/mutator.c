// Changes to a program's text that often leave it valid: a word becomes another of its kind, in one
// place or in all, so that shapes still agree.

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "support/random.h"
#include "tenon/plugin.h"

size_t LLVMFuzzerMutate(char *text, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(char *text, size_t size, size_t room, unsigned seed);

#define TYPE_SPELLING(name, code, text, ...) text,
static const char *const types[] = {TENON_TYPES(TYPE_SPELLING)};
static const char *const operations[] = {TENON_OPS(TYPE_SPELLING)};
static const char *const numbers[] = {"0",
                                      "1",
                                      "2",
                                      "3",
                                      "5",
                                      "8",
                                      "17",
                                      "33",
                                      "65",
                                      "257",
                                      "1025",
                                      "-1",
                                      "-2",
                                      "-9",
                                      "65537",
                                      "2147483647",
                                      "2147483648",
                                      "-2147483648",
                                      "4294967297",
                                      "1099511627776",
                                      "4611686018427387904",
                                      "9223372036854775807",
                                      "-9223372036854775808"};

typedef struct Word {
    size_t start, length;
} Word;

static bool is_in_name(char letter) {
    return isalnum((unsigned char)letter) || (letter && strchr("_.-%", letter));
}

// A name, or else a run of digits: "2x3" and "1_1" are two words each.
static Word next_word(const char *text, size_t size, size_t at) {
    bool follows_number = at > 0 && isdigit((unsigned char)text[at - 1]);
    if (follows_number && at < size && (text[at] == 'x' || text[at] == '_'))
        at++;
    while (at < size && !is_in_name(text[at]))
        at++;
    size_t end = MIN(at + 1, size);
    bool is_number = at < size && (isdigit((unsigned char)text[at]) || text[at] == '-');
    while (end < size && (is_number ? isdigit((unsigned char)text[end]) : is_in_name(text[end])))
        end++;
    return (Word){at, end - at};
}

#define EACH_WORD(word, text, size)                               \
    for (Word word = next_word(text, size, 0); (word).length > 0; \
         (word) = next_word(text, size, (word).start + (word).length))

static Word any_word(Random *random, const char *text, size_t size) {
    Word chosen = {0};
    int seen = 0;
    EACH_WORD (word, text, size)
        if (one_in(random, ++seen))
            chosen = word;
    return chosen;
}

static bool is_among(const char *const *list, int count, const char *word) {
    for (int i = 0; i < count; i++)
        if (strcmp(list[i], word) == 0)
            return true;
    return false;
}

// NULL if the word is of no known kind.
static const char *another_of_its_kind(Random *random, const char *word) {
    if (isdigit((unsigned char)word[*word == '-']))
        return ONE_OF(random, numbers);
    if (is_among(types, COUNT_OF(types), word))
        return ONE_OF(random, types);
    return is_among(operations, COUNT_OF(operations), word) ? ONE_OF(random, operations) : NULL;
}

// `only` is one place, or NULL for all. Returns the new size, or 0 if there is no room.
static size_t replace(char *text, size_t size, size_t room, const char *old, const char *new,
                      const Word *only) {
    char *changed;
    size_t changed_size;
    size_t copied = 0;
    FILE *out = open_memstream(&changed, &changed_size);
    EACH_WORD (word, text, size) {
        bool matches = word.length == strlen(old) && !memcmp(text + word.start, old, word.length);
        if (!matches || (only && only->start != word.start))
            continue;
        fwrite(text + copied, 1, word.start - copied, out);
        fputs(new, out);
        copied = word.start + word.length;
    }
    fwrite(text + copied, 1, size - copied, out);
    fclose(out);
    if (changed_size <= room)
        memcpy(text, changed, changed_size);
    free(changed);
    return changed_size <= room ? changed_size : 0;
}

size_t LLVMFuzzerCustomMutator(char *text, size_t size, size_t room, unsigned seed) {
    Random random = {seed};
    if (one_in(&random, BYTES_ONE_IN))
        return LLVMFuzzerMutate(text, size, room);
    char old[64];
    char other[64];
    const char *new = NULL;
    Word word;
    for (int tries = 0; !new &&tries < 4; tries++) {
        word = any_word(&random, text, size);
        snprintf(old, sizeof old, "%.*s", (int)word.length, text + word.start);
        new = another_of_its_kind(&random, old);
    }
    Word source = any_word(&random, text, size);
    snprintf(other, sizeof other, "%.*s", (int)source.length, text + source.start);
    bool is_everywhere = new && !one_in(&random, 3);
    size_t changed =
        replace(text, size, room, old, new ? new : other, is_everywhere ? NULL : &word);
    return changed ? changed : LLVMFuzzerMutate(text, size, room);
}
