// The OpenCL loader's vendor files, each tried in a probe.
#pragma once

#include <vector>

#include "doctor/facts.hpp"
#include "doctor/probe.hpp"

namespace gpuworth::doctor {

// `probe` runs probe_opencl().
std::vector<VendorFile> finish_opencl(Probe& probe);

void probe_opencl();

}  // namespace gpuworth::doctor
