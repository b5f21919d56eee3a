#include "results/labels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "text/display.hpp"

namespace gpuworth {
namespace {

std::string team_label(const Case& key) {
  return count_of(key.threads, key.cores.empty() ? "thread" : key.cores + " core");
}

}  // namespace

std::string workload_label(const std::string& workload, Phase phase) {
  return workload + (phase == Phase::train ? ", training" : ", forward");
}

std::string backend_label(const Case& key) {
  return key.threads > 0 ? key.backend + ", " + team_label(key) : key.backend;
}

std::string target_label(const Record& record) {
  const Case& key = record.key;
  const bool has_threads = record.kind == Kind::cpu && key.threads > 0;
  std::vector<std::string> details;
  if (has_threads) details.push_back(team_label(key));
  if (key.precision != Precision::fp32) details.emplace_back(name_of(key.precision));
  if (key.mode == Mode::round_trip) details.emplace_back("with copies");
  const std::string label = has_threads ? key.backend : key.backend + " on " + key.device;
  return details.empty() ? label : fmt::format("{} ({})", label, fmt::join(details, ", "));
}

std::string status_label(Status status) {
  constexpr std::array labels = {"ok",     "unsupported", "does not fit", "wrong",
                                 "failed", "crashed",     "timed out",    "not run"};
  return labels.at(static_cast<std::size_t>(status));
}

}  // namespace gpuworth
