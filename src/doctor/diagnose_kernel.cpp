// Between an NVIDIA card and its driver library: the kernel module, the device nodes, the container.
#include <fmt/format.h>

#include "doctor/cards.hpp"
#include "doctor/diagnosis.hpp"
#include "doctor/fixes.hpp"
#include "doctor/nvidia_support.hpp"

namespace gpuworth::doctor {
namespace {

using enum Severity;

Fix rebuild_boot_image(Family family) {
  if (family == Family::ubuntu || family == Family::debian)
    return {"sudo update-initramfs -u", "sudo reboot"};
  return {family == Family::arch ? "sudo mkinitcpio -P" : "sudo dracut --force", "sudo reboot"};
}

Fix pass_gpu_in(const std::string& container) {
  const std::string command = container == "podman"      ? "podman run --device nvidia.com/gpu=all ..."
                              : container == "apptainer" ? "apptainer run --nv ..."
                              : container == "kubernetes"
                                  ? "# In the pod: resources.limits.\"nvidia.com/gpu\": 1"
                                  : "docker run --gpus all ...";
  return {"# Install no driver in here. The host needs the driver and NVIDIA's Container Toolkit; then:",
          command};
}

// Why this kernel module can never drive this card. Empty if it can.
std::string why_module_refuses(const ModuleFacts& module, int capability) {
  const int branch =
      leading_number(module.loaded_version.empty() ? module.disk_version : module.loaded_version);
  if (branch == 0 || capability <= 0) return {};
  const auto last = last_releases_for(capability);
  if (last && branch > last->driver_branch) return fmt::format("its last driver is R{}", last->driver_branch);
  if (last && module.is_open) return "the open kernel module needs Turing or newer";
  if (capability >= 100 && branch < 570) return "it needs R570 or newer";
  if (capability >= 100 && !module.is_open) return "it needs the open kernel module";
  return {};
}

void report_holder(const Facts& facts, const NvidiaCard& card, Findings& out) {
  // A spare card for the display or for a virtual machine is nobody's mistake.
  const Severity severity = cuda_works(facts) ? info : error;
  const std::string& holder = card.kernel_driver;
  const std::string refusal = why_module_refuses(facts.module, card.gpu.capability);
  if (!refusal.empty()) {
    out.add(severity, "driver_wrong_for_card",
            fmt::format(
                "NVIDIA's driver {} {}does not support the {}: {}.",
                facts.module.loaded_version.empty() ? facts.module.disk_version : facts.module.loaded_version,
                card.is_capability_guessed ? "likely " : "", card.gpu.name, refusal),
            install_driver(facts));
  }
  if (holder == "nouveau" || holder.starts_with("Nova") || holder.starts_with("nova")) {
    Fix fix = {fmt::format("echo 'blacklist {}' | sudo tee /etc/modprobe.d/blacklist-nouveau.conf",
                           holder == "nouveau" ? "nouveau" : "nova_core")};
    if (!facts.module.is_on_disk) fix = fix + install_driver(facts);
    std::erase(fix, "sudo reboot");
    out.add(severity, "nouveau_holds_card",
            fmt::format("The {} is held by the {} driver, which has no CUDA.", card.gpu.name, holder),
            fix + rebuild_boot_image(family_of(facts.machine)));
  } else if (!holder.empty()) {
    out.add(
        severity, "card_reserved",
        fmt::format("The {} is held by the {} driver, likely for a virtual machine.", card.gpu.name, holder),
        {"# Run gpuworth in that virtual machine, or undo the setting that this finds and reboot:",
         "grep -rE 'vfio|pci.stub' /etc/modprobe.d /proc/cmdline"});
  } else if (refusal.empty() && !facts.module.loaded_version.empty()) {
    out.add(severity, "card_not_claimed",
            fmt::format("NVIDIA's kernel module is loaded, but has not taken the {} at {}.", card.gpu.name,
                        card.gpu.pci_id),
            {"# The module gives its reason in the kernel's log:", "sudo dmesg | grep NVRM"});
  }
}

void report_unloaded_module(const Facts& facts, const std::string& card, Findings& out) {
  const ModuleFacts& module = facts.module;
  const bool has_library = !facts.driver.loaded.path.empty() && !is_stub(facts.driver);
  if (!module.is_on_disk && has_library) {
    out.add(
        error, "module_not_built",
        fmt::format("The {} has NVIDIA's libraries, but no kernel module for the running kernel: likely a "
                    "kernel update left it behind.",
                    card),
        Fix{"# With this kernel's headers installed:", "sudo dkms autoinstall",
            "# If that builds nothing, install the driver again:"} +
            install_driver(facts));
  } else if (!module.is_on_disk) {
    const int needed = facts.build.cuda_version;
    out.add(
        error, "driver_missing",
        fmt::format("The {} has no NVIDIA driver installed{}.", card,
                    needed <= 0 ? ""
                                : fmt::format(" (CUDA error 35: the driver's version is 0, and CUDA {} "
                                              "needs R{} or newer)",
                                              format_cuda_version(needed), first_driver_branch_for(needed))),
        install_driver(facts));
  } else if (out.has("gpu_switched_off") || out.has("driver_wrong_for_card")) {
    return;
  } else if (!module.blacklisted_in.empty() && !facts.machine.has_secure_boot) {
    out.add(error, "module_blacklisted",
            fmt::format("The {}'s kernel module is not loaded, likely because {} blocks it.", card,
                        module.blacklisted_in),
            Fix{"# Delete the lines about nvidia:", "sudoedit " + shell_word(module.blacklisted_in)} +
                rebuild_boot_image(family_of(facts.machine)));
  } else if (facts.machine.has_secure_boot) {
    const Family family = family_of(facts.machine);
    out.add(
        error, "secure_boot",
        fmt::format("The {}'s kernel module is installed but not loaded, and Secure Boot is on: it likely "
                    "rejects the module's signature.",
                    card),
        {"sudo modprobe nvidia  # \"Key was rejected by service\" confirms it",
         fmt::format("sudo mokutil --import {}", family == Family::ubuntu ? "/var/lib/shim-signed/mok/MOK.der"
                                                 : family == Family::fedora
                                                     ? "/etc/pki/akmods/certs/public_key.der"
                                                     : "/var/lib/dkms/mok.pub"),
         "sudo reboot  # choose \"Enroll MOK\" on the blue screen"});
  } else if (!out.has("nouveau_holds_card") && !out.has("card_reserved")) {
    out.add(
        error, "module_not_loaded", fmt::format("The {}'s kernel module is installed but not loaded.", card),
        {"sudo modprobe nvidia", "# If that fails, the kernel's log says why:", "sudo dmesg | grep NVRM"});
  }
}

void report_denied_nodes(const MachineFacts& machine, Findings& out) {
  std::vector<std::string> denied;
  for (const auto& [node, state] : machine.nodes) {
    if (state == "denied" && node != "/dev/kfd") denied.push_back(node);
  }
  if (denied.empty()) return;
  out.add(error, "device_denied", fmt::format("You may not open {}.", joined(denied)),
          {fmt::format("sudo usermod -aG \"$(stat -c %G {})\" \"$USER\"", shell_word(denied.front())),
           "# Then log in again. On a cluster, ask the scheduler for a GPU instead."});
}

}  // namespace

void diagnose_kernel(const Facts& facts, Findings& out) {
  const MachineFacts& machine = facts.machine;
  const std::vector<NvidiaCard> cards = nvidia_cards(facts);
  if (!facts.module.loaded_version.empty()) {
    out.add(ok, "kernel_module",
            fmt::format("NVIDIA's {}kernel module {} is loaded.", facts.module.is_open ? "open " : "",
                        facts.module.loaded_version));
  }
  if (cards.empty()) return;
  if (!cuda_works(facts) && !variable_hides_every_gpu(facts)) report_denied_nodes(machine, out);
  if (machine.is_wsl || machine.is_jetson) {
    out.add(ok, "kernel_module",
            machine.is_wsl ? "WSL reaches the card through the driver in Windows."
                           : "A Jetson's driver is part of its system.");
    return;
  }
  for (const NvidiaCard& card : cards) {
    if (card.is_on_bus && card.kernel_driver != "nvidia") report_holder(facts, card, out);
  }
  if (cuda_works(facts) || !facts.nvml.gpus.empty()) return;
  if (machine.container.empty()) {
    if (facts.module.loaded_version.empty()) report_unloaded_module(facts, cards.front().gpu.name, out);
    return;
  }
  // The host's modules on disk cannot be seen from a container.
  bool has_card_node = false;
  for (const auto& [node, state] : machine.nodes) {
    has_card_node |= node.starts_with("/dev/nvidia") && node.back() >= '0' && node.back() <= '9';
  }
  if (!has_card_node) {
    out.add(
        error, "container_without_gpu",
        fmt::format("The host's {} was not passed into this {} container{}.", cards.front().gpu.name,
                    machine.container,
                    facts.module.loaded_version.empty() ? ", and the host has no NVIDIA driver loaded" : ""),
        pass_gpu_in(machine.container));
  }
}

}  // namespace gpuworth::doctor
