// Steps that measure an OpenCL device's ceilings.
#pragma once

#include <memory>

#include "gpuworth/backend.hpp"
#include "kernels/opencl/open_device.hpp"

namespace gpuworth::opencl {

// Null for a copy to a device that shares the host's memory.
std::unique_ptr<Probe> make_probe(Ceiling ceiling, const Settings& settings, const Device& description,
                                  OpenDevice& open);

}  // namespace gpuworth::opencl
