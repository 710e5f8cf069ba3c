// PJRT's extension for layouts. Without it, JAX works them out by converting each program to HLO.

#ifndef TENON_PJRT_LAYOUTS_H
#define TENON_PJRT_LAYOUTS_H

#include "pjrt/abi.h"

typedef struct LayoutsExtension {
    Extension base;
    Error *(*destroy)(ObjectArgs *args);
    Error *(*serialize)(LoanArgs *args);
    Error *(*of_client)(DefaultLayoutArgs *args);
    Error *(*of_buffer)(PointerArgs *args);
    Error *(*of_topology)(DefaultLayoutArgs *args);
    Error *(*of_results)(CountedListArgs *args);
    Error *(*of_parameters)(CountedListArgs *args);
} LayoutsExtension;

extern const LayoutsExtension layouts_extension;

// It lasts as long as the library.
Layout *row_major_layout(int rank);

#endif
