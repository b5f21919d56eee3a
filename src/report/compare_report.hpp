// Saved runs side by side.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpuworth/results.hpp"
#include "report/report.hpp"

namespace gpuworth {

struct SavedRun {
  std::string label, file;  // "A", and where it came from
  Results results;
};

struct ComparedRuns {
  std::string report;
  bool fails = false;  // a run regressed, or had no case to check
};

// Each later run against the first. Throws BadInput for csv and gbench, which hold one run.
ComparedRuns compare_report(const std::vector<SavedRun>& runs, std::optional<double> regression_percent,
                            Format format, bool in_colour);

}  // namespace gpuworth
