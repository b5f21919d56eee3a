// The steps that measure a GPU's ceilings, for both backends.
#pragma once

#include <memory>

#include "gpuworth/backend.hpp"

namespace gpuworth::nvidia {

// Null for an upload to a GPU that shares the host's memory, or from pinned memory where none is to be had.
std::unique_ptr<Probe> make_probe(Ceiling ceiling, const Settings& settings);

}  // namespace gpuworth::nvidia
