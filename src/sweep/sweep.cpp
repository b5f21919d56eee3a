#include "sweep/sweep.hpp"

#include <fmt/format.h>

#include <map>

#include "results/labels.hpp"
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
    work += 0.05 + (settings.samples.value_or(7) + 2) * sample_seconds;
  }
  return work;
}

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
  double total_work = 0;
  for (const SweepStep& step : steps) total_work += expected_work(step, results);
  Progress progress(steps.size(), total_work);
  WorkerPool pool(targets, results.settings, [&](bool is_compiling) { progress.tick(is_compiling); });
  for (const SweepStep& step : steps) {
    const std::string label =
        fmt::format("{}, batch {}", workload_label(step.shape.workload, step.shape.phase), step.shape.batch);
    progress.start_step(label, expected_work(step, results));
    std::vector<Record> records;
    records.reserve(step.records.size());
    for (const std::size_t index : step.records) records.push_back(results.records[index]);
    measure_in_rounds(records, pool, results.settings,
                      [&](const Record& record) { progress.set_detail(target_label(record)); });
    for (std::size_t i = 0; i < records.size(); ++i) {
      const Record& record = results.records[step.records[i]] = records[i];
      if (is_fault(record.status)) {
        progress.say(fmt::format("{}: {} {}: {}", label, target_label(record), status_label(record.status),
                                 record.reason));
      }
    }
    on_finished_step();
  }
}

}  // namespace gpuworth
