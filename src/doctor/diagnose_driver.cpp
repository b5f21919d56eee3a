// NVIDIA's driver library, libcuda.so.1: which file loads, and what it answers.
#include <fmt/format.h>

#include "doctor/cards.hpp"
#include "doctor/diagnosis.hpp"
#include "doctor/fixes.hpp"
#include "doctor/nvidia_support.hpp"
#include "doctor/system_files.hpp"

namespace gpuworth::doctor {
namespace {

using enum Severity;

// The values of CUresult and nvmlReturn_t that have a remedy of their own.
constexpr int cuda_busy = 46, cuda_no_device = 100, cuda_bad_ordinal = 101, cuda_not_ready = 802,
              cuda_mismatch = 803, cuda_compat_unsupported = 804, cuda_unknown = 999;
constexpr int nvml_gpu_lost = 15, nvml_mismatch = 18;

void report_absent_library(const Facts& facts, Findings& out) {
  if (nvidia_cards(facts).empty()) {
    out.add(info, "driver_not_needed", "NVIDIA's driver library, libcuda.so.1, is not installed.");
  } else if (facts.machine.is_wsl) {
    out.add(
        error, "driver_library_missing",
        "Windows provides NVIDIA's driver in /usr/lib/wsl/lib, but that folder is not on the loader's path.",
        {"export LD_LIBRARY_PATH=/usr/lib/wsl/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"});
  } else if (out.has("driver_missing") || out.has("container_without_gpu")) {
    return;
  } else if (!facts.machine.container.empty()) {
    out.add(error, "driver_library_missing",
            "This container was given the NVIDIA GPU, but not the driver's library, libcuda.so.1.",
            {"docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility ..."});
  } else {
    out.add(
        error, "driver_library_missing",
        "NVIDIA's kernel module is installed, but not its CUDA library, libcuda.so.1.",
        Fix{"sudo ldconfig", "# If that is not enough, install the whole driver:"} + install_driver(facts));
  }
}

void report_stub(const Facts& facts, Findings& out) {
  const LibraryCopy& stub = facts.driver.loaded;
  Fix fix = remove_from_search(facts, stub);
  if (fix.empty()) fix = {"sudo rm " + shell_word(stub.path), "sudo ldconfig"};
  const std::string real =
      facts.driver_copies.size() > 1
          ? fmt::format(" It hides {}; nothing needs reinstalling.", facts.driver_copies[1].path)
          : "";
  out.add(
      error, "driver_stub",
      fmt::format("{} is a toolkit's stub, meant only for linking, and is loaded as the driver through {} "
                  "(CUDA error 34).{}",
                  stub.path, describe_source(stub), real),
      fix);
}

bool is_compatibility_library(const LibraryCopy& copy) {
  return contains(copy.target + copy.path, "/compat");
}

// True if it reported one.
bool report_mismatch(const Facts& facts, Findings& out) {
  const std::string &library = facts.driver.version, &loaded = facts.module.loaded_version,
                    &on_disk = facts.module.disk_version;
  const bool differs = !library.empty() && !loaded.empty() && library != loaded;
  if (!differs && facts.driver.status != cuda_mismatch && facts.nvml.status != nvml_mismatch) return false;
  const std::string cause =
      differs
          ? fmt::format("NVIDIA's library is version {}, but the loaded kernel module is {}", library, loaded)
          : "NVIDIA's libraries and the loaded kernel module are of different versions";
  const Fix removal = facts.driver_copies.size() > 1 ? remove_from_search(facts, facts.driver.loaded) : Fix{};
  if (!removal.empty()) {
    out.add(error, "driver_shadowed",
            fmt::format("{}: {} comes first, through {}.", cause, facts.driver.loaded.path,
                        describe_source(facts.driver.loaded)),
            removal);
  } else if (!facts.machine.container.empty()) {
    out.add(error, "driver_shadowed", cause + ": likely a driver was installed in this container.",
            {"# Remove NVIDIA's driver packages from the image: the host lends its own.",
             "# If there are none, reboot the host."});
  } else if (differs && !on_disk.empty() && on_disk != library) {
    out.add(error, "driver_packages_mixed",
            fmt::format("{}, and the module on disk is {}: a reboot will not help.", cause, on_disk),
            Fix{"# Remove NVIDIA's packages, and any .run installation with nvidia-uninstall. Then:"} +
                install_driver(facts));
  } else {
    out.add(error, "driver_needs_reboot", cause + ": likely the driver was upgraded since the last boot.",
            {"sudo reboot"});
  }
  return true;
}

void report_unknown_error(const Facts& facts, Findings& out) {
  if (!facts.machine.is_wsl && !facts.machine.is_jetson && !facts.machine.nodes.contains("/dev/nvidia-uvm")) {
    out.add(error, "uvm_node_missing", "CUDA cannot start (error 999), and /dev/nvidia-uvm is missing.",
            {facts.machine.container.empty() ? "# This loads the module and makes the node:"
                                             : "# On the host, and then start the container again:",
             "sudo nvidia-modprobe -u -c=0"});
  } else if (facts.machine.is_wsl) {
    out.add(error, "driver_stuck",
            "CUDA cannot start (error 999), likely since Windows slept or changed its driver.",
            {"wsl.exe --shutdown"});
  } else {
    out.add(error, "driver_stuck", "CUDA cannot start (error 999), likely because the machine was suspended.",
            {"sudo fuser -v /dev/nvidia-uvm  # close the programs that this lists",
             "sudo modprobe -r nvidia_uvm && sudo modprobe nvidia_uvm"});
  }
}

// The driver loads and does not start. `is_explained` if the kernel step found a fault.
void report_start_failure(const Facts& facts, bool is_explained, Findings& out) {
  const DriverFacts& driver = facts.driver;
  const bool sees_none =
      driver.status == cuda_no_device || driver.status == cuda_bad_ordinal || driver.status == 0;
  if (facts.machine.has_wsl_driver && facts.machine.container.empty() &&
      !driver.loaded.path.starts_with("/usr/lib/wsl/") && !variable_hides_every_gpu(facts)) {
    Fix fix = remove_from_search(facts, driver.loaded);
    if (fix.empty()) {
      const Family family = family_of(facts.machine);
      const std::string file = shell_word(driver.loaded.target);
      fix = {family == Family::fedora ? fmt::format("sudo dnf remove \"$(rpm -qf {})\"", file)
             : family == Family::arch ? fmt::format("sudo pacman -Rs \"$(pacman -Qqo {})\"", file)
                                      : fmt::format("sudo apt purge \"$(dpkg -S {} | cut -d: -f1)\"", file),
             "sudo ldconfig"};
    }
    out.add(error, "wsl_linux_driver",
            fmt::format("A Linux driver, {}, hides the one that Windows provides in /usr/lib/wsl/lib.",
                        driver.loaded.path),
            fix);
  } else if (is_compatibility_library(driver.loaded)
                 ? !sees_none
                 : driver.status == cuda_compat_unsupported && driver.version.empty()) {
    const Fix removal = remove_from_search(facts, driver.loaded);
    out.add(
        error, "driver_compat_unsupported",
        fmt::format("{} is a forward-compatibility driver, which does not serve this card or kernel module "
                    "(CUDA error {}).",
                    driver.loaded.path, driver.status),
        removal.empty() ? Fix{"# Remove the cuda-compat package, or use an image with an older CUDA."}
                        : removal);
  } else if ((!is_compatibility_library(driver.loaded) && report_mismatch(facts, out)) || is_explained ||
             nvidia_cards(facts).empty() || (sees_none && variable_hides_every_gpu(facts))) {
    return;
  } else if (driver.status == cuda_unknown) {
    report_unknown_error(facts, out);
  } else if (driver.status == cuda_not_ready) {
    out.add(error, "fabric_manager_missing",
            "CUDA cannot start (error 802): GPUs joined by NVSwitch likely lack NVIDIA's fabric manager.",
            {"# Install the fabric manager of exactly the driver's version, then:",
             "sudo systemctl enable --now nvidia-fabricmanager"});
  } else if (driver.status == cuda_busy) {
    out.add(error, "gpu_busy", "The GPU is busy or reserved for another process (CUDA error 46).",
            {"nvidia-smi"});
  } else if (facts.nvml.status != nvml_gpu_lost) {
    out.add(error, "driver_failed",
            sees_none ? fmt::format("NVIDIA's driver does not find the {} (CUDA error 100).",
                                    nvidia_cards(facts).front().gpu.name)
                      : fmt::format("NVIDIA's driver does not start (CUDA error {}).", driver.status),
            {"nvidia-smi", "sudo dmesg | grep NVRM"});
  }
}

}  // namespace

void diagnose_driver(const Facts& facts, Findings& out) {
  const DriverFacts& driver = facts.driver;
  const bool is_explained = out.has_error();
  if (facts.nvml.status == nvml_gpu_lost) {
    out.add(error, "gpu_lost",
            "An NVIDIA GPU has fallen off the bus: likely too little power, or too much heat.",
            {"sudo dmesg | grep -E 'NVRM|Xid'", "# Check its cables and fans, then:", "sudo reboot"});
  }
  if (driver.loaded.path.empty()) return report_absent_library(facts, out);
  if (is_stub(driver)) return report_stub(facts, out);
  if (!driver.load_error.empty() || !driver.crash.empty()) {
    const Fix removal = remove_from_search(facts, driver.loaded);
    out.add(error, "driver_broken",
            driver.crash.empty() ? fmt::format("NVIDIA's driver library {} does not load: {}.",
                                               driver.loaded.path, driver.load_error)
                                 : fmt::format("The process that tried NVIDIA's driver, {}, {}.",
                                               driver.loaded.path, driver.crash),
            removal.empty() ? Fix{"sudo dmesg | grep NVRM"} + install_driver(facts) : removal);
    return;
  }

  const std::string& version = driver.version.empty() ? facts.nvml.version : driver.version;
  const std::string limit = driver.cuda_version > 0 ? format_cuda_version(driver.cuda_version) : "unknown";
  out.add(cuda_works(facts) ? ok : info, "driver",
          fmt::format("{} at {}. It runs CUDA up to {}: that is nvidia-smi's \"CUDA Version\", and not an "
                      "installed toolkit.",
                      joined({"NVIDIA's driver", version}, " "), driver.loaded.path, limit));
  if (!cuda_works(facts)) report_start_failure(facts, is_explained, out);

  const int needed = facts.build.cuda_version;
  if (driver.cuda_version > 0 && driver.cuda_version / 1000 < needed / 1000 && has_card_for_cuda(facts)) {
    const bool has_toolkit_for_it = driver.cuda_version >= 12000;
    out.add(
        error, "driver_too_old",
        fmt::format("{} runs CUDA up to {}, but gpuworth was built with CUDA {}, which needs R{} or newer "
                    "(CUDA error 35).",
                    joined({"NVIDIA's driver", version}, " "), limit, format_cuda_version(needed),
                    first_driver_branch_for(needed)),
        has_toolkit_for_it
            ? Fix{"# This builds with a toolkit that suits the driver, and needs no root:", setup_command}
            : install_driver(facts));
  }
}

}  // namespace gpuworth::doctor
