// The ceilings of every device in a sweep.
#pragma once

#include <vector>

#include "sweep/progress.hpp"
#include "sweep/worker_pool.hpp"

namespace gpuworth {

// Each comes from the first backend that can measure it on that device and thread team. One that fails is
// told and left out: no verdict rests on it.
std::vector<MeasuredCeiling> measure_ceilings(const std::vector<Target>& targets, WorkerPool& pool,
                                              Progress& progress);

}  // namespace gpuworth
