#include "kernels/opencl/round_trip.hpp"

#include <cstring>
#include <utility>

namespace gpuworth::opencl {

HostSide::HostSide(OpenDevice& open, cl::Buffer tensor, Direction direction, bool is_shared)
    : queue_(open.queue),
      tensor_(std::move(tensor)),
      bytes_(tensor_.getInfo<CL_MEM_SIZE>()),
      direction_(direction),
      is_shared_(is_shared) {
  // OpenCL has no call for pinned memory, but drivers pin the mapping of such a buffer.
  mapped_ = is_shared ? tensor_ : cl::Buffer(open.context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes_);
  map(CL_TRUE);
  if (!is_shared) std::memset(values_, 0, bytes_);
}

HostSide::~HostSide() {
  // The C calls, which do not throw. Copies into the mapping may still be on their way.
  if (values_ != nullptr) clEnqueueUnmapMemObject(queue_(), mapped_(), values_, 0, nullptr, nullptr);
  clFinish(queue_());
}

void HostSide::map(cl_bool blocking) {
  // A driver that does copy can then skip the way back for a result.
  const bool only_read = is_shared_ && direction_ == Direction::to_host;
  values_ = queue_.enqueueMapBuffer(mapped_, blocking, only_read ? CL_MAP_READ : CL_MAP_READ | CL_MAP_WRITE,
                                    0, bytes_);
}

void HostSide::enqueue_before_step() {
  if (is_shared_) {
    queue_.enqueueUnmapMemObject(mapped_, std::exchange(values_, nullptr));
  } else if (direction_ == Direction::to_device) {
    queue_.enqueueWriteBuffer(tensor_, CL_FALSE, 0, bytes_, values_);
  }
}

void HostSide::enqueue_after_step() {
  if (is_shared_) {
    map(CL_FALSE);
  } else if (direction_ == Direction::to_host) {
    queue_.enqueueReadBuffer(tensor_, CL_FALSE, 0, bytes_, values_);
  }
}

}  // namespace gpuworth::opencl
