#include "report/race_json.hpp"

#include <map>

#include "analysis/race.hpp"
#include "results/training_json.hpp"

namespace gpuworth {
namespace {

// The training as it is saved, and what follows from it. A figure that there is none of is null.
JsonOutput runner_json(const Training& training, const Runner* runner) {
  const bool has_arrived = runner != nullptr && runner->target_epoch;
  JsonOutput json = training_json(training);
  json["epoch_seconds"] = runner != nullptr ? JsonOutput(runner->epoch_seconds) : JsonOutput();
  json["samples_per_second"] = runner != nullptr ? JsonOutput(runner->samples_per_second()) : JsonOutput();
  json["target_epoch"] = has_arrived ? or_null(runner->target_epoch) : JsonOutput();
  json["seconds_to_target"] = has_arrived ? JsonOutput(runner->seconds_to_target(false)) : JsonOutput();
  json["seconds_to_target_with_startup"] =
      has_arrived ? JsonOutput(runner->seconds_to_target(true)) : JsonOutput();
  return json;
}

}  // namespace

void add_races_json(JsonOutput& report, const Results& results) {
  for (const Race& race : races_of(results)) {
    std::map<const Training*, const Runner*> runners;
    for (const Runner& runner : race.runners) runners[runner.training] = &runner;
    for (const Training* training : race.trainings) {
      report["trainings"].push_back(runner_json(*training, runners[training]));
    }
    JsonOutput first = {{"network", race.network}, {"target_accuracy", or_null(race.target_accuracy)}};
    for (const bool with_startup : {false, true}) {
      const std::vector<Runner> finishers = race.finishers(with_startup);
      first[with_startup ? "with_startup" : "without_startup"] =
          finishers.empty() ? JsonOutput() : runner_json(*finishers.front().training, &finishers.front());
    }
    report["first_to_target"].push_back(std::move(first));
  }
}

}  // namespace gpuworth
