// The part of MIOpen's interface that is simulated. No package supplies its header.

#ifndef GPUSIM_MIOPEN_API_H
#define GPUSIM_MIOPEN_API_H

#include <stddef.h>
#include <stdint.h>

typedef struct miopenHandle *miopenHandle_t;
typedef struct miopenTensorDescriptor *miopenTensorDescriptor_t;
typedef struct miopenConvolutionDescriptor *miopenConvolutionDescriptor_t;

typedef enum miopenStatus_t {
    miopenStatusSuccess = 0,
    miopenStatusNotInitialized = 1,
    miopenStatusBadParm = 3,
    miopenStatusAllocFailed = 4,
    miopenStatusInternalError = 5,
    miopenStatusNotImplemented = 6,
    miopenStatusUnknownError = 7,
} miopenStatus_t;

typedef enum miopenDataType_t {
    miopenHalf = 0,
    miopenFloat = 1,
    miopenBFloat16 = 5,
} miopenDataType_t;

// Despite its name, this is cross-correlation.
typedef enum miopenConvolutionMode_t { miopenConvolution = 0 } miopenConvolutionMode_t;

typedef enum miopenConvAlgorithm_t {
    miopenConvolutionAlgoGEMM = 0,
    miopenConvolutionAlgoDirect = 1,
} miopenConvAlgorithm_t;

typedef struct miopenConvSolution_t {
    float time;
    size_t workspace_size;
    uint64_t solution_id;
    miopenConvAlgorithm_t algorithm;
} miopenConvSolution_t;

const char *miopenGetErrorString(miopenStatus_t status);
miopenStatus_t miopenGetVersion(size_t *major, size_t *minor, size_t *patch);
miopenStatus_t miopenCreate(miopenHandle_t *handle);
miopenStatus_t miopenCreateWithStream(miopenHandle_t *handle, void *stream);
miopenStatus_t miopenDestroy(miopenHandle_t handle);
miopenStatus_t miopenSetStream(miopenHandle_t handle, void *stream);

miopenStatus_t miopenCreateTensorDescriptor(miopenTensorDescriptor_t *tensor);
miopenStatus_t miopenDestroyTensorDescriptor(miopenTensorDescriptor_t tensor);
miopenStatus_t miopenSetTensorDescriptor(miopenTensorDescriptor_t tensor, miopenDataType_t type,
                                         int rank, const int *sizes, const int *strides);

miopenStatus_t miopenCreateConvolutionDescriptor(miopenConvolutionDescriptor_t *window);
miopenStatus_t miopenDestroyConvolutionDescriptor(miopenConvolutionDescriptor_t window);
miopenStatus_t miopenInitConvolutionNdDescriptor(miopenConvolutionDescriptor_t window, int rank,
                                                 const int *padding, const int *stride,
                                                 const int *dilation, miopenConvolutionMode_t mode);
miopenStatus_t miopenSetConvolutionGroupCount(miopenConvolutionDescriptor_t window, int groups);

miopenStatus_t miopenConvolutionForwardGetSolutionCount(miopenHandle_t handle,
                                                        miopenTensorDescriptor_t w,
                                                        miopenTensorDescriptor_t x,
                                                        miopenConvolutionDescriptor_t window,
                                                        miopenTensorDescriptor_t y, size_t *count);
miopenStatus_t miopenConvolutionForwardGetSolution(miopenHandle_t handle,
                                                   miopenTensorDescriptor_t w,
                                                   miopenTensorDescriptor_t x,
                                                   miopenConvolutionDescriptor_t window,
                                                   miopenTensorDescriptor_t y, size_t capacity,
                                                   size_t *count, miopenConvSolution_t *solutions);
miopenStatus_t miopenConvolutionForwardGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t w, miopenTensorDescriptor_t x,
    miopenConvolutionDescriptor_t window, miopenTensorDescriptor_t y, uint64_t solution,
    size_t *bytes);
miopenStatus_t miopenConvolutionForwardCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t w, miopenTensorDescriptor_t x,
    miopenConvolutionDescriptor_t window, miopenTensorDescriptor_t y, uint64_t solution);
miopenStatus_t miopenConvolutionForwardImmediate(miopenHandle_t handle, miopenTensorDescriptor_t w,
                                                 const void *w_data, miopenTensorDescriptor_t x,
                                                 const void *x_data,
                                                 miopenConvolutionDescriptor_t window,
                                                 miopenTensorDescriptor_t y, void *y_data,
                                                 void *workspace, size_t workspace_bytes,
                                                 uint64_t solution);

miopenStatus_t miopenConvolutionBackwardDataGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t y, miopenTensorDescriptor_t w,
    miopenConvolutionDescriptor_t window, miopenTensorDescriptor_t x, size_t *count);
miopenStatus_t miopenConvolutionBackwardDataGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t y, miopenTensorDescriptor_t w,
    miopenConvolutionDescriptor_t window, miopenTensorDescriptor_t x, size_t capacity,
    size_t *count, miopenConvSolution_t *solutions);
miopenStatus_t miopenConvolutionBackwardDataGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t y, miopenTensorDescriptor_t w,
    miopenConvolutionDescriptor_t window, miopenTensorDescriptor_t x, uint64_t solution,
    size_t *bytes);
miopenStatus_t miopenConvolutionBackwardDataCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t y, miopenTensorDescriptor_t w,
    miopenConvolutionDescriptor_t window, miopenTensorDescriptor_t x, uint64_t solution);
miopenStatus_t
miopenConvolutionBackwardDataImmediate(miopenHandle_t handle, miopenTensorDescriptor_t y,
                                       const void *y_data, miopenTensorDescriptor_t w,
                                       const void *w_data, miopenConvolutionDescriptor_t window,
                                       miopenTensorDescriptor_t x, void *x_data, void *workspace,
                                       size_t workspace_bytes, uint64_t solution);

miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t y, miopenTensorDescriptor_t x,
    miopenConvolutionDescriptor_t window, miopenTensorDescriptor_t w, size_t *count);
miopenStatus_t miopenConvolutionBackwardWeightsGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t y, miopenTensorDescriptor_t x,
    miopenConvolutionDescriptor_t window, miopenTensorDescriptor_t w, size_t capacity,
    size_t *count, miopenConvSolution_t *solutions);
miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t y, miopenTensorDescriptor_t x,
    miopenConvolutionDescriptor_t window, miopenTensorDescriptor_t w, uint64_t solution,
    size_t *bytes);
miopenStatus_t miopenConvolutionBackwardWeightsCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t y, miopenTensorDescriptor_t x,
    miopenConvolutionDescriptor_t window, miopenTensorDescriptor_t w, uint64_t solution);
miopenStatus_t
miopenConvolutionBackwardWeightsImmediate(miopenHandle_t handle, miopenTensorDescriptor_t y,
                                          const void *y_data, miopenTensorDescriptor_t x,
                                          const void *x_data, miopenConvolutionDescriptor_t window,
                                          miopenTensorDescriptor_t w, void *w_data, void *workspace,
                                          size_t workspace_bytes, uint64_t solution);

#endif
