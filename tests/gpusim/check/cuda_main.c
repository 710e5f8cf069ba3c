// Tests the machine through the CUDA libraries. Here: devices, memory and knobs.

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "check/cuda_check.h"

CUcontext context;
CUstream stream;

CUdeviceptr address_of(const void *memory) {
    return (uintptr_t)memory;
}

void *device_create(const void *data, size_t bytes) {
    CUdeviceptr address;
    OK(cuMemAlloc(&address, bytes));
    void *pointer;
    if (data) {
        OK(cuMemHostAlloc(&pointer, bytes, 0));
        OK(cuMemcpyHtoDAsync(address, memcpy(pointer, data, bytes), bytes, stream));
        OK(cuStreamSynchronize(stream));
        OK(cuMemFreeHost(pointer));
    }
    memcpy(&pointer, &address, sizeof pointer);
    return pointer;
}

int device_read(void *to, const void *from, size_t bytes) {
    void *staging;
    OK(cuMemHostAlloc(&staging, bytes, 0));
    OK(cuMemcpyDtoHAsync(staging, address_of(from), bytes, stream));
    CUresult status = cuStreamSynchronize(stream);
    memcpy(to, staging, bytes);
    EQUAL(cuMemFreeHost(staging), status);
    return status;
}

void device_destroy(void *memory) {
    OK(cuMemFree(address_of(memory)));
}

unsigned char first_byte(const void *memory) {
    unsigned char byte;
    OK(device_read(&byte, memory, 1));
    return byte;
}

CUstream stream_create(void) {
    CUstream created;
    OK(cuStreamCreateWithPriority(&created, CU_STREAM_NON_BLOCKING, 0));
    return created;
}

CUevent event_create(void) {
    CUevent created;
    OK(cuEventCreate(&created, CU_EVENT_DEFAULT));
    return created;
}

void on_another_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, function, argument));
    OK(pthread_join(thread, NULL));
}

// ---- Cases -------------------------------------------------------------------------------------

static void *allocate_without_context(void *unused) {
    CUdeviceptr address;
    VIOLATES(cuMemAlloc(&address, 4), CUDA_ERROR_INVALID_CONTEXT);
    return NULL;
}

static void objects_need_their_own_context(void) {
    on_another_thread(allocate_without_context, NULL);
    void *memory = device_create(NULL, 4);
    CUcontext other;
    OK(cuDevicePrimaryCtxRetain(&other, 1));
    OK(cuCtxPushCurrent(other));
    int major;
    OK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 1));
    EQUAL(major, 9);
    CUstream foreign = stream_create();
    VIOLATES(cuStreamSynchronize(stream), CUDA_ERROR_INVALID_HANDLE);
    VIOLATES(cuMemsetD8Async(address_of(memory), 0, 4, foreign), CUDA_ERROR_INVALID_VALUE);
    OK(cuStreamDestroy(foreign));
    OK(cuDevicePrimaryCtxRelease(1));
    VIOLATES(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    OK(cuCtxPopCurrent(NULL));
    device_destroy(memory);
}

static void memory_is_poisoned_and_bounded(void) {
    float values[3];
    void *memory = device_create(NULL, sizeof values);
    CUdeviceptr address = address_of(memory);
    OK(device_read(values, memory, sizeof values));
    CHECK(isnan(values[0]) && isnan(values[2]));
    VIOLATES(cuMemsetD8Async(address + 1, 0, sizeof values, stream), CUDA_ERROR_INVALID_VALUE);
    VIOLATES(cuMemcpyHtoDAsync(address, values, 4, stream), CUDA_ERROR_INVALID_VALUE);
    VIOLATES(cuMemcpyDtoDAsync(address, address + 2, 4, stream), CUDA_ERROR_INVALID_VALUE);
    VIOLATES(cuMemsetD8Async(address, 0, 4, NULL), CUDA_ERROR_INVALID_HANDLE);
    device_destroy(memory);
    VIOLATES(cuMemFree(address), CUDA_ERROR_INVALID_VALUE);
}

static void memory_runs_out(void) {
    set_knob("GPUSIM_MEMORY", "1000");
    void *memory = device_create(NULL, 600);
    CUdeviceptr address;
    EQUAL(cuMemAlloc(&address, 600), CUDA_ERROR_OUT_OF_MEMORY);
    device_destroy(memory);
    device_destroy(device_create(NULL, 1000));
    EQUAL(gpusim_count("allocated_bytes"), 1600);
    EQUAL(gpusim_count("peak_bytes"), 1000);
    EQUAL(gpusim_count("cuMemAlloc"), 3);
    EQUAL(gpusim_count("cuGraphLaunch"), 0);
    EQUAL(gpusim_count("cuMemAloc"), -1);
    set_knob("GPUSIM_MEMORY", NULL);
}

static void failures_are_injected(void) {
    size_t available, total;
    set_knob("GPUSIM_FAIL", "cuMemGetInfo:2:2");
    OK(cuMemGetInfo(&available, &total));
    OK(cuCtxSynchronize());
    EQUAL(cuMemGetInfo(&available, &total), CUDA_ERROR_OUT_OF_MEMORY);
    OK(cuMemGetInfo(&available, &total));

    CUevent event = event_create();
    set_knob("GPUSIM_FAIL", "*:2+");
    OK(cuCtxSynchronize());
    EQUAL(cuMemGetInfo(&available, &total), CUDA_ERROR_UNKNOWN);
    EQUAL(cuEventDestroy(event), CUDA_ERROR_UNKNOWN);

    set_knob("GPUSIM_FAIL", "cuCtxSynchronize:1:700");
    EQUAL(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    EQUAL(cuMemGetInfo(&available, &total), CUDA_ERROR_ILLEGAL_ADDRESS);
    EQUAL(gpusim_count("injected_failures"), 4);
    gpusim_revive();

    OK(setenv("GPUSIM_FAIL", "cuNothing:1", 1));
    VIOLATES(gpusim_configure(), -1);
    set_knob("GPUSIM_FAIL", NULL);
}

int main(void) {
    int count;
    VIOLATES(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    stream = stream_create();

    RUN(objects_need_their_own_context);
    RUN(memory_is_poisoned_and_bounded);
    RUN(memory_runs_out);
    RUN(failures_are_injected);
    check_streams();
    check_graphs();
    check_kernels();
    check_cublaslt();
    check_cudnn();

    OK(cuStreamDestroy(stream));
    OK(cuDevicePrimaryCtxRelease(0));
    EQUAL(gpusim_count("live_objects"), 0);
    return EXIT_SUCCESS;
}
