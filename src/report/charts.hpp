// The charts of a study and of a training race.
#pragma once

#include <vector>

#include "analysis/analysis.hpp"
#include "analysis/race.hpp"
#include "report/chart.hpp"

namespace gpuworth {

// GFLOPS, speed-up and roofline, each if there is something to draw.
std::vector<Chart> study_charts(const Study& study, const Ceilings& ceilings);

// Accuracy against time, and loss against epochs.
std::vector<Chart> training_charts(const Race& race);

}  // namespace gpuworth
