// One worker for each target, and the steps of a case as changes to its record.
#pragma once

#include <vector>

#include "sweep/targets.hpp"
#include "sweep/worker_client.hpp"

namespace gpuworth {

class WorkerPool {
 public:
  WorkerPool(const std::vector<Target>& targets, const SweepSettings& settings,
             const WorkerClient::WaitHook& on_wait);

  // Both set the record's status, and return whether it is ok.
  bool open(Record& record, Coverage coverage, TimeAllowance& allowance);
  // Opens the case again if another one has taken their worker down.
  bool sample(Record& record, TimeAllowance& allowance);
  // Processors differ in speed for seconds on end, and a worker tends to stay on its own, which would pass
  // for a difference between backends. So a round's samples on one thread all run where the first of them
  // did.
  void start_round() { round_processor_.reset(); }

  Reply measure_ceiling(const Case& on, Ceiling ceiling);

  void close_cases();
  // The processor time of the workers that are there now.
  double busy_seconds() const;

 private:
  std::size_t index_of(const Case& key) const;
  Request request_for(Request::Action action, const Case& key) const;

  std::vector<Target> targets_;
  SweepSettings settings_;
  std::vector<WorkerClient> workers_;
  std::optional<int> round_processor_;
};

}  // namespace gpuworth
