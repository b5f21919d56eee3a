#include "sweep/rounds.hpp"

#include <algorithm>
#include <numeric>

namespace gpuworth {
namespace {

struct Contender {
  Record* record;
  TimeAllowance allowance;
};

// Without --samples: seven, or as few as three once slow steps have filled a second between them.
bool wants_sample(const Contender& contender, const SweepSettings& settings) {
  const Record& record = *contender.record;
  const auto taken = static_cast<int>(record.seconds.size());
  if (record.status != Status::ok) return false;
  if (settings.samples) return taken < *settings.samples;
  if (taken == 0) return true;
  const auto steps = static_cast<double>(record.steps_per_sample);
  if (contender.allowance.left_seconds < 2 * steps * record.seconds.back()) return false;
  const double spent_seconds = steps * std::reduce(record.seconds.begin(), record.seconds.end());
  return taken < 3 || (taken < 7 && spent_seconds < std::max(1.0, 14 * settings.min_time_seconds));
}

}  // namespace

void measure_in_rounds(std::vector<Record>& records, WorkerPool& pool, const SweepSettings& settings,
                       const std::function<void(const Record&)>& on_step) {
  std::vector<Record*> waiting(records.size());
  std::ranges::transform(records, waiting.begin(), [](Record& record) { return &record; });
  while (!waiting.empty()) {
    std::vector<Contender> contenders;
    std::vector<Record*> deferred;
    for (Record* record : waiting) {
      on_step(*record);
      TimeAllowance allowance(settings.timeout_seconds);
      if (pool.open(*record, Coverage::sampled, allowance)) {
        contenders.push_back({record, allowance});
      } else if (record->status == Status::out_of_memory && !contenders.empty()) {
        deferred.push_back(record);  // it may fit once the others have gone
      }
    }
    for (bool sampled = true; sampled;) {
      sampled = false;
      for (Contender& contender : contenders) {
        if (!wants_sample(contender, settings)) continue;
        on_step(*contender.record);
        pool.sample(*contender.record, contender.allowance);
        sampled = true;
      }
      std::ranges::reverse(contenders);  // nobody always follows the same neighbour
    }
    pool.close_cases();
    waiting = deferred;
  }
}

}  // namespace gpuworth
