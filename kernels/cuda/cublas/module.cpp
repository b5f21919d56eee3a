// The entry point of cublas.so.
#include "kernels/cuda/cublas/cublas_backend.hpp"

gpuworth::Backend* gpuworth_make_backend() { return gpuworth::nvidia::make_cublas_backend().release(); }
