// In place of libFuzzer: gives a target each file that is named, or that is in a folder named.

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"

static int replayed;

static int replay(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    if (kind != FTW_F)
        return 0;
    size_t size = (size_t)status->st_size;
    char *bytes = malloc(size ? size : 1); // no more, so that a sanitizer sees where they end
    FILE *file = fopen(path, "rb");
    insist(bytes && file && fread(bytes, 1, size, file) == size && fclose(file) == 0, path);
    fprintf(stderr, "%s\n", path);
    fuzz(bytes, size);
    free(bytes);
    replayed++;
    return 0;
}

int main(int count, char **words) {
    enum { OPEN_FOLDERS = 4 };
    for (int i = 1; i < count; i++)
        insist(nftw(words[i], replay, OPEN_FOLDERS, 0) == 0, words[i]);
    printf("%d inputs\n", replayed);
    return replayed == 0;
}
