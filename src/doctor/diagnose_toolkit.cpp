// The CUDA toolkit and its host compiler, and whether this build holds code for the cards.
#include <fmt/format.h>

#include "doctor/cards.hpp"
#include "doctor/diagnosis.hpp"
#include "doctor/fixes.hpp"
#include "doctor/nvidia_support.hpp"
#include "doctor/system_files.hpp"

namespace gpuworth::doctor {
namespace {

using enum Severity;

// Why this toolkit cannot compile for the card. Empty if it can.
std::string why_toolkit_refuses(int cuda_version, int capability) {
  const auto last = last_releases_for(capability);
  if (last && cuda_version / 1000 > last->cuda_version / 1000) {
    return fmt::format("its last toolkit is CUDA {}", format_cuda_version(last->cuda_version));
  }
  const int first = first_cuda_version_for(capability);
  return cuda_version < first ? fmt::format("it needs CUDA {} or newer", format_cuda_version(first)) : "";
}

std::string describe_code(const BuildFacts& build) {
  std::vector<std::string> targets;
  targets.reserve(build.native_capabilities.size() + build.ptx_capabilities.size());
  for (const int capability : build.native_capabilities) targets.push_back(fmt::format("sm_{}", capability));
  for (const int capability : build.ptx_capabilities)
    targets.push_back(fmt::format("compute_{}", capability));
  return joined(targets);
}

void report_built_code(const Facts& facts, const NvidiaCard& card, Findings& out) {
  const BuildFacts& build = facts.build;
  const int capability = card.gpu.capability;
  if (describe_code(build).empty() || has_native_code(build.native_capabilities, capability)) return;
  const std::string refusal = why_toolkit_refuses(build.cuda_version, capability);
  // The script chooses the architectures of its own toolkit.
  const Fix fix = refusal.empty() && !contains(build.nvcc, "/.deps/")
                      ? Fix{fmt::format("cmake -B build -DCMAKE_CUDA_ARCHITECTURES={}", capability),
                            "scripts/run.sh list"}
                      : Fix{setup_command};
  if (!has_ptx(build.ptx_capabilities, capability)) {
    out.add(
        error, "no_code_for_card",
        fmt::format("This build, made with CUDA {} for {}, has no code for the {}, of {} (CUDA error 209){}.",
                    format_cuda_version(build.cuda_version), describe_code(build), card.gpu.name,
                    describe_capability(card), refusal.empty() ? "" : ": " + refusal),
        fix);
  } else if (facts.driver.cuda_version > 0 && facts.driver.cuda_version < build.cuda_version) {
    out.add(error, "ptx_too_new",
            fmt::format("This build has only PTX for the {}, from CUDA {}, and the driver compiles PTX up to "
                        "CUDA {} (CUDA error 222).",
                        card.gpu.name, format_cuda_version(build.cuda_version),
                        format_cuda_version(facts.driver.cuda_version)),
            fix);
  }
}

void report_compiler(const ToolkitFacts& toolkit, Severity when_broken, Findings& out) {
  if (toolkit.compiler_major <= 0) return;
  const std::string compiler =
      fmt::format("{} {} at {}", toolkit.compiler_family, toolkit.compiler_major, toolkit.compiler);
  const int limit = toolkit.newest_compiler_major;
  if (limit <= 0 || toolkit.compiler_major <= limit) {
    out.add(ok, "host_compiler",
            fmt::format("The host compiler is {}{}.", compiler,
                        limit <= 0 ? "" : fmt::format("; this toolkit takes up to {}", limit)));
    return;
  }
  out.add(when_broken, "compiler_too_new",
          fmt::format("nvcc {} rejects {}: its crt/host_config.h allows {} {} at most.",
                      format_cuda_version(toolkit.cuda_version), compiler, toolkit.compiler_family, limit),
          toolkit.accepted_compiler.empty()
              ? Fix{fmt::format("# Install {} {}, or let this bring a toolkit with its own compiler:",
                                toolkit.compiler_family, limit),
                    setup_command}
              : Fix{"export CUDAHOSTCXX=" + shell_word(toolkit.accepted_compiler), rebuild_command});
}

void report_installed_toolkit(const Facts& facts, const std::vector<NvidiaCard>& cards, Findings& out) {
  const ToolkitFacts& toolkit = facts.toolkit;
  // Once built, gpuworth needs no toolkit.
  const bool is_needed = facts.build.cuda_version <= 0 && !cards.empty();
  if (toolkit.nvcc.empty()) {
    out.add(is_needed ? warning : info, "toolkit_missing",
            fmt::format("No CUDA toolkit (nvcc) was found{}.",
                        is_needed ? ", so the cublas and cuda backends cannot be built" : ""),
            is_needed ? Fix{setup_command} : Fix{});
    return;
  }
  if (toolkit.cuda_version <= 0) {
    out.add(warning, "toolkit_broken",
            fmt::format("{} {}.", toolkit.nvcc, toolkit.crash.empty() ? "gives no version" : toolkit.crash),
            {setup_command});
    return;
  }
  const std::string version = format_cuda_version(toolkit.cuda_version);
  out.add(ok, "toolkit",
          fmt::format("CUDA toolkit {} at {}{}.", version, toolkit.nvcc,
                      toolkit.is_off_path ? ", which is not the nvcc on PATH" : ""));
  report_compiler(toolkit, is_needed ? error : warning, out);
  if (!is_needed) return;
  for (const NvidiaCard& card : cards) {
    std::string refusal = why_toolkit_refuses(toolkit.cuda_version, card.gpu.capability);
    const int driver = facts.driver.cuda_version;
    if (refusal.empty() && driver > 0 && driver / 1000 < toolkit.cuda_version / 1000) {
      refusal = "its driver runs CUDA only up to " + format_cuda_version(driver);
    }
    if (refusal.empty()) continue;
    out.add(warning, "toolkit_unsuitable",
            fmt::format("CUDA {} cannot build gpuworth for the {}: {}.", version, card.gpu.name, refusal),
            {setup_command});
  }
}

}  // namespace

void diagnose_toolkit(const Facts& facts, Findings& out) {
  std::vector<NvidiaCard> cards;
  for (const NvidiaCard& card : cards_in_use(facts)) {
    if (card.gpu.capability >= oldest_usable_capability) cards.push_back(card);
  }
  report_installed_toolkit(facts, cards, out);
  if (facts.build.cuda_version <= 0) return;
  out.add(ok, "build",
          joined({"gpuworth was built with CUDA " + format_cuda_version(facts.build.cuda_version),
                  describe_code(facts.build)},
                 " for ") +
              ".");
  for (const NvidiaCard& card : cards) report_built_code(facts, card, out);
}

}  // namespace gpuworth::doctor
