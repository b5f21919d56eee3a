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

  void close_cases();

 private:
  std::size_t index_of(const Case& key) const;

  std::vector<Target> targets_;
  SweepSettings settings_;
  std::vector<WorkerClient> workers_;
};

}  // namespace gpuworth
