// The findings for a script.
#pragma once

#include "analysis/analysis.hpp"

namespace gpuworth {

std::string json_report(const Results& results, const std::vector<Study>& studies);

}  // namespace gpuworth
