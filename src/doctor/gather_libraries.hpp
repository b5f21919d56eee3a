// cuBLAS and cuDNN: every copy where the cublas backend looks, and what the one that it would load does.
#pragma once

#include <string>

#include "doctor/facts.hpp"

namespace gpuworth::doctor {

// Fills `cublas` and `cudnn`.
void gather_libraries(Facts& facts);

// Inside the probes. Without a `file`, they search as the backend does.
void probe_cublas(const std::string& file);
void probe_cudnn(const std::string& file);
void probe_cudnn_version(const std::string& file);
// Prints the loader's path as the cublas module has it, which adds folders of its own.
void probe_loader_path();

}  // namespace gpuworth::doctor
