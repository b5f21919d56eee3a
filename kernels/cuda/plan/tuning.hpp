// Choosing among ways to compute one op, by timing them on the plan's own tensors. These times only steer the
// choice: none is ever reported.
#pragma once

#include <functional>
#include <vector>

#include "kernels/cuda/plan/gpu_plan.hpp"

namespace gpuworth::nvidia {

// Drops the candidates whose workspace does not fit, and makes room for the rest. Throws OutOfMemory if that
// leaves none.
void keep_affordable(GpuPlan& plan, std::vector<Stage>& candidates);

Stage fastest(GpuPlan& plan, std::vector<Stage> candidates);

}  // namespace gpuworth::nvidia
