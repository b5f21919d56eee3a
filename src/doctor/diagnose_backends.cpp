// The far end of the chain: OpenCL's drivers, gpuworth's own backends, and the cases that they really ran.
#include <fmt/format.h>

#include "doctor/cards.hpp"
#include "doctor/diagnosis.hpp"
#include "doctor/fixes.hpp"
#include "doctor/system_files.hpp"

namespace gpuworth::doctor {
namespace {

using enum Severity;

// " (cublas, cuda: not built; opencl: no platform)"
std::string describe_problems(const Facts& facts, const std::vector<std::string>& names) {
  std::vector<std::string> problems;
  for (const std::string& name : names) {
    for (const BackendFacts& backend : facts.backends) {
      if (backend.name != name || backend.problem.empty()) continue;
      // The two CUDA backends mostly fail alike.
      if (!problems.empty() && problems.back().ends_with(": " + backend.problem)) {
        problems.back().insert(problems.back().find(':'), ", " + name);
      } else {
        problems.push_back(fmt::format("{}: {}", name, backend.problem));
      }
    }
  }
  return problems.empty() ? "" : fmt::format(" ({})", joined(problems, "; "));
}

bool is_reached(const Facts& facts, bool is_nvidia, const std::string& pci_id) {
  for (const BackendFacts& backend : facts.backends) {
    for (const BackendGpu& gpu : backend.gpus) {
      const bool may_be_it = gpu.pci_id.empty() || pci_id.empty() || gpu.pci_id == pci_id;
      if (gpu.is_nvidia == is_nvidia && may_be_it) return true;
    }
  }
  return false;
}

Fix install_opencl_driver(Family family, int vendor) {
  const bool is_apt = family == Family::ubuntu || family == Family::debian;
  if (vendor == intel_vendor && family != Family::other) {
    return {is_apt                     ? "sudo apt install intel-opencl-icd"
            : family == Family::fedora ? "sudo dnf install intel-opencl"
                                       : "sudo pacman -S intel-compute-runtime"};
  }
  if (vendor != amd_vendor || family == Family::other) return {"# Install this GPU's OpenCL driver."};
  return {is_apt                     ? "sudo apt install mesa-opencl-icd"
          : family == Family::fedora ? "sudo dnf install mesa-libOpenCL"
                                     : "sudo pacman -S opencl-mesa",
          "export RUSTICL_ENABLE=radeonsi",
          "# AMD's ROCm is another OpenCL driver, for the cards that it lists."};
}

void report_other_gpu(const Facts& facts, const Adapter& adapter, Findings& out) {
  const MachineFacts& machine = facts.machine;
  const auto compute_node = machine.nodes.find("/dev/kfd");
  std::string cause = "the opencl backend does not reach it" + describe_problems(facts, {"opencl"});
  Fix fix = install_opencl_driver(family_of(machine), adapter.vendor);
  if (adapter.driver.empty() || adapter.driver == "vfio-pci") {
    cause = adapter.driver.empty() ? "no kernel driver holds it" : "it is reserved for a virtual machine";
    fix = {"sudo dmesg | grep -iE 'amdgpu|i915|xe |vfio|firmware'"};
  } else if (!machine.container.empty() && !machine.nodes.contains("/dev/dri")) {
    cause = "it was not passed into this container";
    fix = {fmt::format("docker run --device /dev/dri {}...",
                       adapter.vendor == amd_vendor ? "--device /dev/kfd " : "")};
  } else if (adapter.is_render_node_denied ||
             (adapter.vendor == amd_vendor && compute_node != machine.nodes.end() &&
              compute_node->second == "denied")) {
    cause = "you may not open its device nodes";
    fix = {"sudo usermod -aG render,video \"$USER\"", "# Then log in again."};
  } else {
    for (const BackendFacts& backend : facts.backends) {
      if (backend.name != "opencl" || !backend.is_missing) continue;
      fix = fix + Fix{"# Install the development packages of OpenCL and CLBlast too, then:", rebuild_command};
    }
  }
  // The graphics of a laptop's processor are seldom what its owner wants to measure.
  const bool is_only_hope = !has_usable_gpu(facts) && nvidia_cards(facts).empty();
  out.add(is_only_hope ? warning : info, "gpu_unreached",
          fmt::format("The {} is present, but {}.", name_of_adapter(adapter), cause), fix);
}

Fix fix_for_trial(const Trial& trial) {
  if (contains(trial.reason, "CUDA error 209") || contains(trial.reason, "CUDA error 222") ||
      contains(trial.reason, "ARCH_MISMATCH")) {
    return {"# The build or a library has no code that this card and driver can run:", setup_command};
  }
  if (trial.status == "out_of_memory") return {"# Close the programs that hold the GPU's memory."};
  if (contains(trial.reason, "CUDA error 702")) {
    return {"# The desktop's watchdog stopped the kernel. Try from a text console."};
  }
  return {"# Mend the faults above first. If there are none, these two belong in a bug report:",
          "gpuworth verify --backend " + shell_word(trial.backend),
          "gpuworth doctor --save-facts facts.json"};
}

}  // namespace

void diagnose_opencl(const Facts& facts, Findings& out) {
  if (facts.opencl_vendors.empty()) {
    out.add(info, "opencl_missing", "No OpenCL driver is registered where the loader looks.");
  }
  for (const VendorFile& file : facts.opencl_vendors) {
    if (!file.crash.empty()) {
      out.add(error, "opencl_crashed",
              fmt::format("The process that loaded the OpenCL drivers {}.", file.crash),
              {"# Try them one at a time, and remove or reinstall the one that fails:",
               "for file in /etc/OpenCL/vendors/*.icd; do OCL_ICD_VENDORS=$file gpuworth doctor; done"});
    } else if (file.problem.empty()) {
      out.add(ok, "opencl", joined({file.path, file.library}, " loads ") + ".");
    } else if (file.is_idle) {
      // A distribution's drivers for hardware that this machine lacks.
      out.add(info, "opencl_idle", fmt::format("Likely no hardware for this driver: {}.", file.problem));
    } else {
      out.add(warning, "opencl_vendor_broken", fmt::format("The loader skips a driver: {}.", file.problem),
              file.path.empty()
                  ? Fix{"unset OCL_ICD_VENDORS"}
                  : Fix{"# Install that driver again. If it is gone for good, remove what is left:",
                        "sudo rm " + shell_word(file.path)});
    }
  }
}

void diagnose_backends(const Facts& facts, Findings& out) {
  const bool could_use_cuda = cuda_works(facts) && has_card_for_cuda(facts);
  for (const BackendFacts& backend : facts.backends) {
    std::vector<std::string> gpus;
    gpus.reserve(backend.gpus.size());
    for (const BackendGpu& gpu : backend.gpus) gpus.push_back(gpu.name);
    if (!gpus.empty()) {
      out.add(ok, "backend",
              fmt::format("{} offers {}.", backend.name, joined({joined(gpus), backend.problem}, "; but ")));
      continue;
    }
    const bool is_wanted = could_use_cuda && backend.name != "opencl";
    Fix fix;
    if (is_wanted && backend.is_missing) fix = {facts.toolkit.nvcc.empty() ? setup_command : rebuild_command};
    out.add(
        is_wanted ? warning : info, "backend_without_gpu",
        fmt::format("{} has no GPU{}{}.", backend.name, backend.problem.empty() ? "" : ": ", backend.problem),
        fix);
  }
  const std::vector<NvidiaCard> cards = nvidia_cards(facts);
  if (!cards.empty() && !is_reached(facts, true, "") && !out.has("gpu_hidden")) {
    // Said only where nothing earlier in the chain accounts for it.
    if (cuda_works(facts) || !out.has_error()) {
      out.add(error, "gpu_unreached",
              fmt::format("The {} is present, but no backend of this build can use it{}.",
                          cards.front().gpu.name, describe_problems(facts, {"cublas", "cuda", "opencl"})),
              !has_card_for_cuda(facts)
                  ? Fix{"# Install the driver's OpenCL package, and CLBlast. Then:", rebuild_command}
                  : Fix{setup_command});
    }
  }
  for (const Adapter& adapter : facts.machine.adapters) {
    if (is_gpu(adapter) && adapter.vendor != nvidia_vendor && !is_reached(facts, false, adapter.pci_id)) {
      report_other_gpu(facts, adapter, out);
    }
  }
}

void diagnose_trials(const Facts& facts, Findings& out) {
  for (const Trial& trial : facts.trials) {
    const std::string subject = fmt::format("{} on {}: {}", trial.backend, trial.device, trial.workload);
    if (trial.status == "ok") {
      out.add(ok, "verified", subject + " ran, and matches the reference.");
    } else if (trial.status == "unsupported" || trial.status == "not_run") {
      out.add(
          info, "trial_not_run", fmt::format("{} was not run: {}.", subject, trial.reason),
          trial.status == "not_run" ? Fix{"gpuworth verify --backend " + shell_word(trial.backend)} : Fix{});
    } else {
      out.add(error, "trial_failed", fmt::format("{} ended as {}: {}.", subject, trial.status, trial.reason),
              fix_for_trial(trial));
    }
  }
}

}  // namespace gpuworth::doctor
