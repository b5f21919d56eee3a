// The formats that other programs read.
#pragma once

#include <string>
#include <vector>

#include "analysis/analysis.hpp"

namespace gpuworth {

// One row for each record or, in a file that has only trainings, for each epoch.
std::string csv_report(const Results& results, const std::vector<Study>& studies);

// Google Benchmark's JSON: a repetition for each sample or epoch. It leaves out whatever is not ok, which
// compare.py would show as 100% faster.
std::string gbench_report(const Results& results, const std::vector<Study>& studies);

}  // namespace gpuworth
