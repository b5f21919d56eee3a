// The CUDA toolkit that built this executable, and the toolkit and host compiler that a build would take.
#pragma once

#include "doctor/facts.hpp"

namespace gpuworth::doctor {

BuildFacts gather_build();
ToolkitFacts gather_toolkit();

}  // namespace gpuworth::doctor
