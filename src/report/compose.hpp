// Lays a report out for a person.
#pragma once

#include "analysis/analysis.hpp"
#include "report/document.hpp"

namespace gpuworth {

// Each study's tables, and then the verdicts, which a terminal leaves in view.
Document compose_report(const Results& results, const std::vector<Study>& studies);

}  // namespace gpuworth
