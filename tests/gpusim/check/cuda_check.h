// What the CUDA cases share.

#ifndef GPUSIM_CUDA_CHECK_H
#define GPUSIM_CUDA_CHECK_H

#include <cuda.h>

#include "check/check.h"

// Device 0's, which is current.
extern CUcontext context;
extern CUstream stream;

CUdeviceptr address_of(const void *memory);
unsigned char first_byte(const void *memory);
CUstream stream_create(void);
CUevent event_create(void);
// Calls `function` on a new thread that has no context, and waits for it.
void on_another_thread(void *(*function)(void *), void *argument);

void check_streams(void);
void check_graphs(void);
void check_kernels(void);
void check_cublaslt(void);
void check_cudnn(void);

#endif
