// Which cases of one shape need more samples before their comparison can be trusted.
#pragma once

#include <vector>

#include "gpuworth/results.hpp"

namespace gpuworth {

// A comparison is settled when it comes out the same wherever the two true medians lie within their
// confidence intervals. Of one that is not, this gives the records that may be their side's fastest. With no
// GPU to compare, it gives the CPU's contenders while the fastest of them is noisy. Every record must be ok.
std::vector<const Record*> unsettled_records(const std::vector<const Record*>& records);

}  // namespace gpuworth
