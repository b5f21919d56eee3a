// What NVIDIA's driver library and its management library, NVML, say of themselves and of the cards.
#pragma once

#include "doctor/facts.hpp"

namespace gpuworth::doctor {

// Fills `driver_copies`, `driver` and `nvml`, through a probe for each library that is installed.
void gather_driver(Facts& facts);

// Inside the probes.
void probe_driver();
void probe_nvml();

}  // namespace gpuworth::doctor
