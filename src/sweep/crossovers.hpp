// The shapes that a verdict's "from batch" rests on, which are worth measuring twice.
#pragma once

#include <vector>

#include "sweep/sweep.hpp"

namespace gpuworth {

// The two batches on either side of each crossover, with their ok records that one of `targets` can run and
// that were measured only once.
std::vector<SweepStep> crossover_steps(const Results& results, const std::vector<Target>& targets);

}  // namespace gpuworth
