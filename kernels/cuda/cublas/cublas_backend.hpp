// The cublas backend: cuBLAS and cuDNN, with small kernels of ours between them.
#pragma once

#include <memory>

#include "gpuworth/backend.hpp"

namespace gpuworth::nvidia {

std::unique_ptr<Backend> make_cublas_backend();

}  // namespace gpuworth::nvidia
