// The small, awkward cases that every backend must get right, in the tests and in `gpuworth verify`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gpuworth/terms.hpp"

namespace gpuworth {

struct ConformanceCase {
  std::string workload;
  std::int64_t batch = 1;
  Phase phase = Phase::train;  // which includes the forward ops
};

const std::vector<ConformanceCase>& conformance_cases();

}  // namespace gpuworth
