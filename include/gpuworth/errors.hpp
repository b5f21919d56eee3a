// The exceptions that mean something other than "this failed".
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace gpuworth {

// The user's arguments or files are at fault: exit status 2.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A backend cannot do this case on this device, and nothing is broken.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A plan needs more memory than it may take.
struct OutOfMemory : std::runtime_error {
  explicit OutOfMemory(std::int64_t bytes) : std::runtime_error("out of memory"), needed_bytes(bytes) {}
  std::int64_t needed_bytes;  // by the whole plan, not by the allocation that failed
};

}  // namespace gpuworth
