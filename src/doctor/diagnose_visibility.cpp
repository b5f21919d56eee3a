// CUDA_VISIBLE_DEVICES: what its value selects, and whether that looks meant. The driver's own count is
// trusted over this reading of it.
#include <fmt/format.h>

#include <set>

#include "doctor/cards.hpp"
#include "doctor/diagnosis.hpp"
#include "doctor/fixes.hpp"
#include "doctor/nvidia_support.hpp"
#include "doctor/system_files.hpp"
#include "text/display.hpp"
#include "text/parse.hpp"

namespace gpuworth::doctor {
namespace {

using enum Severity;

constexpr const char* visibility_variable = "CUDA_VISIBLE_DEVICES";

struct Selection {
  std::size_t count = 0;  // of the entries that select a GPU
  std::string flaw;       // why the list ends early; empty if it does not, or does so on purpose
};

// 0 if it cannot be told.
std::size_t count_of_cards(const Facts& facts) {
  if (!facts.nvml.gpus.empty()) return facts.nvml.gpus.size();
  std::size_t count = 0;
  for (const NvidiaCard& card : nvidia_cards(facts)) count += card.is_on_bus ? 1 : 0;
  return count;
}

std::string flaw_of_uuid(const Facts& facts, const std::string& entry) {
  if (!entry.starts_with("GPU-")) return "mixes UUIDs with other entries";
  int matches = 0;
  for (const NvidiaGpu& gpu : facts.nvml.gpus) matches += gpu.uuid.starts_with(entry) ? 1 : 0;
  if (matches == 1 || facts.nvml.gpus.empty()) return {};
  return fmt::format("holds {}, which starts {} GPU's UUID", in_quotes(entry),
                     matches == 0 ? "no" : "more than one");
}

Selection read_selection(const Facts& facts, const std::string& value) {
  // The words are those of Slurm and of NVIDIA's container runtime.
  if (trim(value).empty() || value == "NoDevFiles" || value == "none" || value == "void") return {};
  if (value.starts_with("MIG-")) return {.count = 1};
  const std::size_t cards = count_of_cards(facts);
  Selection selection;
  std::set<std::string> seen;
  for (const std::string& written : split(value, ',')) {
    std::string entry(trim(written));
    std::string flaw;
    if (entry.starts_with('-') && leading_number(entry.substr(1)) > 0) return selection;
    if (entry.empty() && selection.count > 0 && value.ends_with(',')) return selection;
    if (entry.starts_with('+')) entry.erase(0, 1);
    const std::size_t digits = std::min(entry.find_first_not_of("0123456789"), entry.size());
    if (value.starts_with("GPU-")) {
      flaw = flaw_of_uuid(facts, entry);
    } else if (digits == 0) {
      flaw = entry.find_first_of("\"'") == 0
                 ? "has quotation marks inside its value"
                 : fmt::format("holds {}, which is no GPU's number", in_quotes(entry));
    } else {
      // What follows the digits is ignored, which matters only if it was meant as more numbers.
      if (entry.find_first_of("0123456789", digits) != entry.npos) {
        selection.flaw = fmt::format("holds {}, but only commas separate numbers", in_quotes(entry));
      }
      const std::size_t number = digits > 5 ? 99999 : static_cast<std::size_t>(leading_number(entry));
      if (cards > 0 && number >= cards) {
        flaw = fmt::format("asks for GPU {}, but the machine has {}, numbered from 0",
                           entry.substr(0, digits), count_of(static_cast<std::int64_t>(cards), "NVIDIA GPU"));
      }
      entry = std::to_string(number);
    }
    if (!flaw.empty()) return {selection.count, flaw};
    if (!seen.insert(entry).second) return {0, fmt::format("names GPU {} twice", entry)};
    ++selection.count;
  }
  return selection;
}

}  // namespace

bool variable_hides_every_gpu(const Facts& facts) {
  const auto found = facts.machine.environment.find(visibility_variable);
  return found != facts.machine.environment.end() && !cuda_works(facts) &&
         read_selection(facts, found->second).count == 0;
}

void diagnose_visibility(const Facts& facts, Findings& out) {
  const auto& environment = facts.machine.environment;
  const std::vector<NvidiaCard> cards = nvidia_cards(facts);
  const std::string seen = count_of(static_cast<std::int64_t>(facts.driver.gpus.size()), "GPU");
  const auto found = environment.find(visibility_variable);
  if (found == environment.end()) {
    for (const auto& [name, value] : environment) {
      if (!name.starts_with("CUDA_VIS") && !name.starts_with("cuda_vis")) continue;
      out.add(
          warning, "variable_misspelt",
          fmt::format("Nothing reads {}: it is likely a slip for {}.", name, visibility_variable),
          {"unset " + shell_word(name), fmt::format("export {}={}", visibility_variable, shell_word(value))});
    }
    if (cuda_works(facts))
      out.add(ok, "visibility", fmt::format("{} is not set; CUDA sees {}.", visibility_variable, seen));
    return;
  }

  const Selection selection = read_selection(facts, found->second);
  const std::string setting = fmt::format("{}={}", visibility_variable, in_quotes(found->second));
  const std::string hidden = cards.size() == 1 ? "the " + cards.front().gpu.name : "every NVIDIA GPU";
  const Fix corrected = {
      fmt::format("unset {}  # for every GPU; or, for the first alone:", visibility_variable),
      fmt::format("# export {}=0", visibility_variable)};
  if (variable_hides_every_gpu(facts) && selection.flaw.empty()) {
    out.add(info, "gpu_hidden", fmt::format("{} hides {}, likely on purpose.", setting, hidden),
            {fmt::format("unset {}", visibility_variable)});
  } else if (variable_hides_every_gpu(facts)) {
    out.add(error, "visible_devices_invalid",
            fmt::format("{} {}. That hides {}, likely by mistake.", setting, selection.flaw, hidden),
            corrected);
  } else if (!selection.flaw.empty() && facts.driver.gpus.size() <= selection.count) {
    out.add(warning, "visible_devices_cut",
            fmt::format("{} {}. So it selects only {}.", setting, selection.flaw,
                        count_of(static_cast<std::int64_t>(selection.count), "GPU")),
            corrected);
  } else {
    out.add(cuda_works(facts) ? ok : info, "visibility", fmt::format("{}; CUDA sees {}.", setting, seen));
  }
}

}  // namespace gpuworth::doctor
