// Which GPUs a machine has, put together from the bus, NVML and the driver.
#pragma once

#include <string>
#include <vector>

#include "doctor/facts.hpp"

namespace gpuworth::doctor {

// False for what only draws a console: a server's management chip, or a virtual machine's display.
bool is_gpu(const Adapter& adapter);
std::string name_of_adapter(const Adapter& adapter);

struct NvidiaCard {
  NvidiaGpu gpu;
  bool is_capability_guessed = false;  // from its PCI device id
  bool is_visible = false;             // to CUDA
  std::string kernel_driver;
  bool is_on_bus = false;
};

// Each once, whether or not it works.
std::vector<NvidiaCard> nvidia_cards(const Facts& facts);
// Those that a run would use: the visible ones, or all while none is. Leaves out those of unknown age.
std::vector<NvidiaCard> cards_in_use(const Facts& facts);

// "compute capability 5.2", with "likely" if it is a guess.
std::string describe_capability(const NvidiaCard& card);

inline bool cuda_works(const Facts& facts) { return facts.driver.status == 0 && !facts.driver.gpus.empty(); }
// One that is not known to be too old for the CUDA backends.
bool has_card_for_cuda(const Facts& facts);
bool is_stub(const DriverFacts& driver);
bool has_usable_gpu(const Facts& facts);

}  // namespace gpuworth::doctor
