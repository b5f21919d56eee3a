// The statistics of a record's samples, and the rule for calling one of two faster.
#pragma once

#include <vector>

namespace gpuworth {

// A side must be this many times faster to win.
inline constexpr double winning_margin = 1.1;

struct Timing {
  double lower_quartile = 0, median = 0, upper_quartile = 0;  // seconds per step

  // The middle half of the samples spans more than the margin that decides a win.
  bool is_noisy() const { return upper_quartile - lower_quartile > (winning_margin - 1) * median; }
};

// Quartiles interpolate between the sorted samples, of which there must be one at least.
Timing timing_of(std::vector<double> seconds);

// By the margin, and with no overlap of the interquartile ranges.
bool clearly_faster(const Timing& one, const Timing& other);

}  // namespace gpuworth
