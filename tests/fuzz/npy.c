// The readers of .npy and .npz files.

#include <stdlib.h>

#include "fuzz/command.h"

void read_or_fail(Mapping *file) {
    static Npz *npz; // so that one which was refused can be closed
    if (npz)
        close_npz(npz);
    npz = NULL;
    if (!is_npz(file->bytes)) {
        consume(read_npy(file, "input"));
        return;
    }
    npz = open_npz(file->bytes, "input");
    for (size_t i = 0; i < npz_member_count(npz); i++) {
        free(npz_member_name(npz, i));
        if (!npz_member_is_of_objects(npz, i))
            consume(read_npz_member(npz, i, "a member"));
    }
}
