// Turns the CUDA runtime's error codes into exceptions.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace gpuworth::nvidia {

inline std::string describe(cudaError_t error) {
  return std::string(cudaGetErrorString(error)) + " (CUDA error " + std::to_string(error) + ")";
}

// `action` completes "cannot ...".
inline void check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // or it would stay behind as the last error
  throw std::runtime_error(std::string("cannot ") + action + ": " + describe(error));
}

}  // namespace gpuworth::nvidia
