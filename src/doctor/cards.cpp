#include "doctor/cards.hpp"

#include <fmt/format.h>

#include "doctor/nvidia_support.hpp"

namespace gpuworth::doctor {
namespace {

NvidiaCard& card_for(std::vector<NvidiaCard>& cards, const NvidiaGpu& gpu) {
  for (NvidiaCard& card : cards) {
    const bool has_same_uuid = !gpu.uuid.empty() && card.gpu.uuid == gpu.uuid;
    if (has_same_uuid || (!gpu.pci_id.empty() && card.gpu.pci_id == gpu.pci_id)) return card;
  }
  return cards.emplace_back();
}

}  // namespace

bool is_gpu(const Adapter& adapter) {
  if (adapter.pci_id.empty()) return true;
  // Rage XL, Radeon 7000 and ES1000 were the console chips of a generation of servers.
  const bool is_console = adapter.device == 0x4752 || adapter.device == 0x5159 || adapter.device == 0x515e;
  return adapter.vendor == nvidia_vendor || adapter.vendor == intel_vendor ||
         (adapter.vendor == amd_vendor && !is_console);
}

std::string name_of_adapter(const Adapter& adapter) {
  if (adapter.pci_id.empty()) return fmt::format("built-in GPU ({})", adapter.driver);
  const std::string vendor = adapter.vendor == nvidia_vendor  ? "NVIDIA "
                             : adapter.vendor == amd_vendor   ? "AMD "
                             : adapter.vendor == intel_vendor ? "Intel "
                                                              : "";
  // The database writes "GM206 [GeForce GTX 950]".
  const std::size_t open = adapter.name.find('['), close = adapter.name.rfind(']');
  if (open < close && close != std::string::npos)
    return vendor + adapter.name.substr(open + 1, close - open - 1);
  if (!adapter.name.empty()) return vendor + adapter.name;
  return fmt::format("{}{} {:04x}:{:04x}", vendor, is_gpu(adapter) ? "GPU" : "device", adapter.vendor,
                     adapter.device);
}

std::vector<NvidiaCard> nvidia_cards(const Facts& facts) {
  std::vector<NvidiaCard> cards;
  for (const Adapter& adapter : facts.machine.adapters) {
    if (adapter.vendor != nvidia_vendor) continue;
    cards.push_back({.gpu = {.name = name_of_adapter(adapter),
                             .pci_id = adapter.pci_id,
                             .capability = capability_of_pci_device(adapter.device)},
                     .is_capability_guessed = true,
                     .kernel_driver = adapter.driver,
                     .is_on_bus = true});
  }
  // NVML comes last, as only it knows the free memory and the processes.
  for (const DriverFacts* source : {&facts.driver, &facts.nvml}) {
    for (const NvidiaGpu& gpu : source->gpus) {
      NvidiaCard& card = card_for(cards, gpu);
      const NvidiaGpu known = card.gpu;
      card.gpu = gpu;
      if (gpu.name.empty()) card.gpu.name = known.name.empty() ? "NVIDIA GPU" : known.name;
      if (gpu.capability <= 0) card.gpu.capability = known.capability;
      card.is_capability_guessed &= gpu.capability <= 0;
      card.is_visible |= source == &facts.driver;
    }
  }
  // These two have a GPU that is not on the bus.
  if (cards.empty() && (facts.machine.has_wsl_driver || facts.machine.is_jetson)) {
    cards.push_back({.gpu = {.name = "NVIDIA GPU"}});
  }
  return cards;
}

std::vector<NvidiaCard> cards_in_use(const Facts& facts) {
  std::vector<NvidiaCard> cards;
  for (const NvidiaCard& card : nvidia_cards(facts)) {
    if (card.gpu.capability > 0 && (card.is_visible || !cuda_works(facts))) cards.push_back(card);
  }
  return cards;
}

std::string describe_capability(const NvidiaCard& card) {
  if (card.gpu.capability <= 0) return {};
  if (card.gpu.capability < 30) return "likely compute capability 2.1 or less";
  return fmt::format("{}compute capability {}", card.is_capability_guessed ? "likely " : "",
                     format_capability(card.gpu.capability));
}

bool has_card_for_cuda(const Facts& facts) {
  for (const NvidiaCard& card : nvidia_cards(facts)) {
    if (card.gpu.capability <= 0 || card.gpu.capability >= oldest_usable_capability) return true;
  }
  return false;
}

bool is_stub(const DriverFacts& driver) { return driver.status == 34; }

bool has_usable_gpu(const Facts& facts) {
  for (const BackendFacts& backend : facts.backends) {
    if (!backend.gpus.empty()) return true;
  }
  return false;
}

}  // namespace gpuworth::doctor
