// Measures the cases of one shape in alternating rounds, so that drift hits them all alike.
#pragma once

#include <functional>
#include <vector>

#include "sweep/worker_pool.hpp"

namespace gpuworth {

// Gives every record its final status. `on_step` hears which case is about to be worked on.
void measure_in_rounds(std::vector<Record>& records, WorkerPool& pool, const SweepSettings& settings,
                       const std::function<void(const Record&)>& on_step);

}  // namespace gpuworth
