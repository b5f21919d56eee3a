// cuBLAS and cuDNN: every copy where the cublas backend looks, and what the one that it would load does.
#pragma once

#include <string>

#include "doctor/facts.hpp"

namespace gpuworth::doctor {

// Fills `cublas` and `cudnn`.
void gather_libraries(Facts& facts);

// Inside the probes. With a `file`, only that copy's version is asked for.
void probe_cublas();
void probe_cudnn(const std::string& file);

}  // namespace gpuworth::doctor
