// Lays a report out for a person.
#pragma once

#include "analysis/analysis.hpp"
#include "report/document.hpp"

namespace gpuworth {

enum class Layout {
  terminal,  // the verdict comes last, where it stays in view
  page,      // the verdict comes first; there are charts, and the whole machine
};

Document compose_report(const Results& results, const std::vector<Study>& studies, Layout layout);

}  // namespace gpuworth
