#include "sweep/rounds.hpp"

#include <algorithm>
#include <numeric>

#include "platform/stopwatch.hpp"
#include "sweep/settling.hpp"

namespace gpuworth {
namespace {

// The time for settling one shape, in samples of --min-time. A verdict gets more than a lone CPU's figure.
constexpr double comparison_budget = 100, lone_cpu_budget = 20;

struct Contender {
  Record* record;
  TimeAllowance allowance;

  double sampled_seconds() const {
    return static_cast<double>(record->steps_per_sample) *
           std::reduce(record->seconds.begin(), record->seconds.end());
  }
  // Optional samples never run a case into its timeout.
  bool has_time() const {
    return allowance.left_seconds > 2 * sampled_seconds() / static_cast<double>(record->seconds.size());
  }
};

class Rounds {
 public:
  Rounds(WorkerPool& pool, const SweepSettings& settings, const std::function<void(const Record&)>& on_step)
      : pool_(pool), settings_(settings), on_step_(on_step) {}

  // Returns the records that did not fit beside the others, and may fit alone.
  std::vector<Record*> measure(const std::vector<Record*>& records) {
    std::vector<Record*> deferred;
    contenders_.clear();
    for (Record* record : records) {
      on_step_(*record);
      TimeAllowance allowance(settings_.timeout_seconds);
      if (pool_.open(*record, Coverage::sampled, allowance)) {
        contenders_.push_back({record, allowance});
      } else if (record->status == Status::out_of_memory && !contenders_.empty()) {
        deferred.push_back(record);
      }
    }
    for (bool sampled = true; sampled;)
      sampled = round([&](const Contender& each) { return needs_sample(each); });
    if (!settings_.samples) settle();
    pool_.close_cases();
    return deferred;
  }

 private:
  // Without --samples: five, or three once slow steps have filled a second between them.
  bool needs_sample(const Contender& contender) const {
    const auto taken = static_cast<int>(contender.record->seconds.size());
    if (settings_.samples) return taken < *settings_.samples;
    const bool is_slow = contender.sampled_seconds() > std::max(1.0, 10 * settings_.min_time_seconds);
    return taken == 0 || (taken < (is_slow ? 3 : 5) && contender.has_time());
  }

  void settle() {
    const bool has_gpu = std::ranges::any_of(
        contenders_, [](const Contender& each) { return each.record->kind == Kind::gpu; });
    const double budget_seconds =
        (has_gpu ? comparison_budget : lone_cpu_budget) * settings_.min_time_seconds;
    for (const Stopwatch spent; spent.seconds() < budget_seconds;) {
      std::vector<const Record*> records(contenders_.size());
      std::ranges::transform(contenders_, records.begin(), &Contender::record);
      const std::vector<const Record*> unsettled = unsettled_records(records);
      const auto is_wanted = [&](const Contender& each) {
        return std::ranges::count(unsettled, each.record) > 0 && each.has_time();
      };
      if (!round(is_wanted)) return;
    }
  }

  // False if nobody wanted a sample.
  template <typename Wants>
  bool round(const Wants& wants_sample) {
    bool sampled = false;
    pool_.start_round();
    for (Contender& contender : contenders_) {
      if (!wants_sample(contender)) continue;
      on_step_(*contender.record);
      pool_.sample(*contender.record, contender.allowance);
      sampled = true;
    }
    std::erase_if(contenders_, [](const Contender& each) { return each.record->status != Status::ok; });
    std::ranges::reverse(contenders_);  // nobody always follows the same neighbour
    return sampled;
  }

  WorkerPool& pool_;
  const SweepSettings& settings_;
  const std::function<void(const Record&)>& on_step_;
  std::vector<Contender> contenders_;
};

}  // namespace

void measure_in_rounds(std::vector<Record>& records, WorkerPool& pool, const SweepSettings& settings,
                       const std::function<void(const Record&)>& on_step) {
  std::vector<Record*> waiting(records.size());
  std::ranges::transform(records, waiting.begin(), [](Record& record) { return &record; });
  for (Rounds rounds(pool, settings, on_step); !waiting.empty();) waiting = rounds.measure(waiting);
}

}  // namespace gpuworth
