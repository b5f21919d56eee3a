#include "sweep/sweep.hpp"

#include <fmt/format.h>

#include <map>

#include "platform/host.hpp"
#include "platform/processor_time.hpp"
#include "results/labels.hpp"
#include "sweep/ceilings.hpp"
#include "sweep/crossovers.hpp"
#include "sweep/load_watch.hpp"
#include "sweep/progress.hpp"
#include "sweep/rounds.hpp"

namespace gpuworth {
namespace {

// A rough guess in seconds. The progress bar scales it by how the finished steps really went.
double expected_work(const SweepStep& step, const Results& results) {
  const SweepSettings& settings = results.settings;
  double work = 0;
  for (const std::size_t index : step.records) {
    const Record& record = results.records[index];
    const double flops_per_second = record.kind == Kind::gpu ? 1e12 : 6e10 * std::max(record.key.threads, 1);
    const double sample_seconds = std::max(1.2 * settings.min_time_seconds, record.flops / flops_per_second);
    work += 0.05 + (settings.samples.value_or(6) + 2) * sample_seconds;
  }
  return work;
}

enum class Pass { first, again };
constexpr int most_second_passes = 3;

// The first measurement's samples stay, so that the spread covers both workers.
Record with_second_measurement(Record first, const Record& second) {
  if (is_fault(second.status)) return second;
  first.seconds.insert(first.seconds.end(), second.seconds.begin(), second.seconds.end());
  first.measured_twice = !second.seconds.empty();
  return first;
}

class Sweep {
 public:
  Sweep(const std::vector<Target>& targets, Results& results, const std::function<void()>& on_finished_step)
      : targets_(targets),
        results_(results),
        on_finished_step_(on_finished_step),
        load_(read_load(0), usable_cores()) {}

  // Each call starts workers of its own.
  void measure(const std::vector<SweepStep>& steps, Pass pass) {
    if (steps.empty()) return;
    const bool with_ceilings =
        pass == Pass::first && results_.settings.measures_ceilings && results_.ceilings.empty();
    const double ceilings_work =
        with_ceilings ? 20 * results_.settings.min_time_seconds * static_cast<double>(targets_.size()) : 0;
    double total_work = 2 * ceilings_work;
    for (const SweepStep& step : steps) total_work += expected_work(step, results_);
    Progress progress(steps.size() + (with_ceilings ? 2 : 0), total_work);
    WorkerPool pool(targets_, results_.settings, [&](bool is_compiling) { progress.tick(is_compiling); });
    if (with_ceilings) {
      progress.start_step("the ceilings of each device", ceilings_work);
      results_.ceilings = measure_ceilings(targets_, pool, progress);
    }
    for (const SweepStep& step : steps) {
      measure_step(step, pass, pool, progress);
      load_.add(read_load(pool.busy_seconds()));
      on_finished_step_();
    }
    if (with_ceilings) {
      progress.start_step("the ceilings again", ceilings_work);
      raise_ceilings(results_.ceilings, pool);
      on_finished_step_();
    }
  }

  std::optional<std::string> load_warning() const { return load_.warning(); }

 private:
  void measure_step(const SweepStep& step, Pass pass, WorkerPool& pool, Progress& progress) {
    const std::string label =
        fmt::format("{}{}, batch {}", pass == Pass::again ? "crossover again: " : "",
                    workload_label(step.shape.workload, step.shape.phase), step.shape.batch);
    progress.start_step(label, expected_work(step, results_));
    std::vector<Record> records;
    records.reserve(step.records.size());
    for (const std::size_t index : step.records)
      records.emplace_back(results_.records[index]).seconds.clear();
    measure_in_rounds(records, pool, results_.settings,
                      [&](const Record& record) { progress.set_detail(target_label(record)); });
    for (std::size_t i = 0; i < records.size(); ++i) {
      Record& record = results_.records[step.records[i]];
      record = pass == Pass::first ? records[i] : with_second_measurement(record, records[i]);
      if (is_fault(record.status)) {
        progress.say(fmt::format("{}: {} {}: {}", label, target_label(record), status_label(record.status),
                                 record.reason));
      }
    }
  }

  LoadWatch::Reading read_load(double worker_seconds) const {
    return {stopwatch_.seconds(), machine_busy_seconds() - own_busy_seconds() - worker_seconds};
  }

  const std::vector<Target>& targets_;
  Results& results_;
  const std::function<void()>& on_finished_step_;
  Stopwatch stopwatch_;
  LoadWatch load_;
};

}  // namespace

std::vector<SweepStep> plan_sweep(const std::vector<Shape>& shapes, const std::vector<Target>& targets,
                                  Results& results) {
  std::map<Case, std::size_t> places;
  for (std::size_t i = 0; i < results.records.size(); ++i) places[results.records[i].key] = i;
  std::vector<SweepStep> steps;
  for (const Shape& shape : shapes) {
    SweepStep step{shape, {}};
    for (const Target& target : targets) {
      for (Record& record :
           blank_records(target, shape.workload, shape.phase, shape.batch, results.settings.precisions)) {
        record.flops = shape.flops;
        const auto [place, is_new] = places.emplace(record.key, results.records.size());
        if (is_new) results.records.push_back(record);
        if (results.records[place->second].status != Status::not_run) continue;
        results.records[place->second] = record;
        step.records.push_back(place->second);
      }
    }
    if (!step.records.empty()) steps.push_back(step);
  }
  return steps;
}

void run_sweep(const std::vector<SweepStep>& steps, const std::vector<Target>& targets, Results& results,
               const std::function<void()>& on_finished_step) {
  Sweep sweep(targets, results, on_finished_step);
  sweep.measure(steps, Pass::first);
  // New samples can move a crossover to batches that were measured only once.
  for (int pass = 0; pass < most_second_passes && !results.settings.samples; ++pass) {
    sweep.measure(crossover_steps(results, targets), Pass::again);
  }
  if (const auto warning = sweep.load_warning()) results.notices.push_back(*warning);
}

}  // namespace gpuworth
