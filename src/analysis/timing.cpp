#include "analysis/timing.hpp"

#include <algorithm>
#include <cmath>

namespace gpuworth {

Timing timing_of(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(seconds.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(seconds.at(below), seconds.at(std::min(below + 1, seconds.size() - 1)),
                     place - static_cast<double>(below));
  };
  return {quantile(0.25), quantile(0.5), quantile(0.75)};
}

bool clearly_faster(const Timing& one, const Timing& other) {
  // The slack only lets a ratio of exactly 1.1 survive its rounding.
  return other.median / one.median >= winning_margin - 1e-12 && one.upper_quartile < other.lower_quartile;
}

}  // namespace gpuworth
