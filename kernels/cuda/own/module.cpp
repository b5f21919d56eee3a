// The entry point of cuda.so.
#include "kernels/cuda/own/own_backend.hpp"

gpuworth::Backend* gpuworth_make_backend() { return gpuworth::nvidia::make_own_backend().release(); }
