// The facts that the kernel's files and the environment give: the bus, the kernel module, the device nodes.
#pragma once

#include <filesystem>

#include "doctor/facts.hpp"

namespace gpuworth::doctor {

// `root` is "/", or a folder laid out like it.
MachineFacts gather_machine(const std::filesystem::path& root);
ModuleFacts gather_module(const std::filesystem::path& root);

}  // namespace gpuworth::doctor
