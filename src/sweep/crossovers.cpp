#include "sweep/crossovers.hpp"

#include <algorithm>
#include <set>

#include "analysis/analysis.hpp"

namespace gpuworth {
namespace {

// Around the last place where the GPU starts or stops winning: the one that decides the verdict.
void add_crossover(const Finding& finding, std::set<std::int64_t>& batches) {
  const Comparison* larger = nullptr;
  for (auto each = finding.comparisons.rbegin(); each != finding.comparisons.rend(); ++each) {
    if (!each->winner) continue;
    if (larger != nullptr && (larger->winner == Winner::gpu) != (each->winner == Winner::gpu)) {
      batches.insert({each->batch, larger->batch});
      return;
    }
    larger = &*each;
  }
}

}  // namespace

std::vector<SweepStep> crossover_steps(const Results& results, const std::vector<Target>& targets) {
  std::vector<SweepStep> steps;
  for (const Study& study : analyse(results)) {
    std::set<std::int64_t> batches;
    for (const Finding& finding : study.findings) add_crossover(finding, batches);
    for (const std::int64_t batch : batches) {
      SweepStep step{{study.workload, study.phase, batch}, {}};
      for (const Measured& each : study.measured) {
        const Record& record = *each.record;
        const bool can_run =
            std::ranges::any_of(targets, [&](const Target& target) { return target.runs(record.key); });
        if (record.key.batch != batch || record.measured_twice || !can_run) continue;
        step.records.push_back(static_cast<std::size_t>(&record - results.records.data()));
      }
      if (!step.records.empty()) steps.push_back(step);
    }
  }
  return steps;
}

}  // namespace gpuworth
