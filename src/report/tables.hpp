// The tables of a study.
#pragma once

#include "analysis/analysis.hpp"
#include "report/document.hpp"

namespace gpuworth {

inline constexpr char noisy_mark = '~', too_close_mark = '=';

// The findings of one GPU at one precision. A file may lack either mode.
struct GpuFindings {
  const Finding* resident = nullptr;
  const Finding* round_trip = nullptr;

  const Finding& any() const { return resident != nullptr ? *resident : *round_trip; }
};
std::vector<GpuFindings> gpu_findings(const Study& study);

// The CPU and one GPU side by side.
Table comparison_table(const Study& study, const GpuFindings& gpu);
// The fastest CPU record at each batch, and the GFLOPS of every backend beside it.
Table cpu_table(const Study& study);
// The GFLOPS of every backend on every device.
Table backend_table(const Study& study);
Table precision_table(const Study& study);

}  // namespace gpuworth
