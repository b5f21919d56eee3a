// The remedies that several findings share, in the commands of the machine's own distribution.
#pragma once

#include "doctor/facts.hpp"
#include "doctor/findings.hpp"

namespace gpuworth::doctor {

inline constexpr const char* setup_command = "scripts/setup-cuda.sh";
inline constexpr const char* rebuild_command = "rm -f build/CMakeCache.txt && scripts/run.sh list";

enum class Family { ubuntu, debian, fedora, arch, other };
Family family_of(const MachineFacts& machine);

// The driver that suits the oldest card, then a reboot. From inside WSL or a container, where to install it.
Fix install_driver(const Facts& facts);

// Takes `copy` off the loader's path. Empty if nothing that the user set put it there.
Fix remove_from_search(const Facts& facts, const LibraryCopy& copy);

// "the LD_LIBRARY_PATH entry /opt/lib" or "the loader's cache".
std::string describe_source(const LibraryCopy& copy);

Fix operator+(Fix first, const Fix& second);

}  // namespace gpuworth::doctor
