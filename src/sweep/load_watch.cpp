#include "sweep/load_watch.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuworth {

void LoadWatch::add(const Reading& now) {
  // The kernel counts in ticks of 10 ms, so a shorter window would measure its rounding.
  constexpr double shortest_window_seconds = 0.5;
  const double wall = now.wall_seconds - last_.wall_seconds,
               other = now.other_busy_seconds - last_.other_busy_seconds;
  if (wall < shortest_window_seconds) return;
  last_ = now;
  watched_seconds_ += wall;
  if (other / wall < std::max(0.3, 0.1 * cores_)) return;  // an idle desktop stays below this
  disturbed_seconds_ += wall;
  disturbing_seconds_ += other;
}

std::optional<std::string> LoadWatch::warning() const {
  if (disturbed_seconds_ <= 0.05 * watched_seconds_) return std::nullopt;
  return fmt::format(
      "Other programs kept {:.1f} of {} cores busy during {:.0f}% of this run, which can understate the CPU. "
      "Close them and run again.",
      disturbing_seconds_ / disturbed_seconds_, cores_, 100 * disturbed_seconds_ / watched_seconds_);
}

}  // namespace gpuworth
