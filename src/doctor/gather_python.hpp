// What an interpreter's PyTorch and TensorFlow say of themselves and of the GPUs.
#pragma once

#include <string>
#include <vector>

#include "doctor/facts.hpp"

namespace gpuworth::doctor {

// Throws BadInput unless `python` is Python 3.
void check_python(const std::string& python);

// Each in a process of its own, as the two bring different CUDA libraries.
std::vector<FrameworkFacts> gather_frameworks(const std::string& python);

}  // namespace gpuworth::doctor
