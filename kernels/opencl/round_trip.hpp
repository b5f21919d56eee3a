// The host's side of a round trip: where the batch and the results lie between steps, and how they cross.
#pragma once

#include <cstddef>

#include "kernels/opencl/open_device.hpp"

namespace gpuworth::opencl {

// One batch or result tensor. Between steps the host holds its values at values().
//
// On a device that shares the host's memory, that is the tensor's own buffer, mapped: a step takes it over
// and hands it back, and nothing is copied. On any other it is a pinned buffer, which a step copies.
class HostSide {
 public:
  enum class Direction { to_device, to_host };

  // If `is_shared`, the tensor must have been made with CL_MEM_ALLOC_HOST_PTR.
  HostSide(OpenDevice& open, cl::Buffer tensor, Direction direction, bool is_shared);
  HostSide(const HostSide&) = delete;
  HostSide& operator=(const HostSide&) = delete;
  ~HostSide();

  // Neither waits.
  void enqueue_before_step();
  void enqueue_after_step();

  // Only once the queue has drained. A step may move it.
  void* values() const { return values_; }

 private:
  void map(cl_bool blocking);

  cl::CommandQueue& queue_;
  cl::Buffer tensor_, mapped_;
  std::size_t bytes_;
  Direction direction_;
  bool is_shared_;
  void* values_ = nullptr;
};

}  // namespace gpuworth::opencl
