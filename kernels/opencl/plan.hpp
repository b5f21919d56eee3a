// A program's buffers and launches on one OpenCL device.
#pragma once

#include <memory>

#include "gpuworth/backend.hpp"
#include "kernels/opencl/open_device.hpp"

namespace gpuworth::opencl {

std::unique_ptr<Plan> make_plan(const Program& program, const Settings& settings, const Device& description,
                                OpenDevice& open);

}  // namespace gpuworth::opencl
