// Keeps the host from running far ahead of the device, since a driver holds every queued command in memory.
#pragma once

#include <cstddef>

#include "kernels/opencl/api.hpp"

namespace gpuworth::opencl {

// After each round of commands the host waits for the round before it, so the device still has a whole round
// to work on.
class QueuePace {
 public:
  explicit QueuePace(cl::CommandQueue& queue) : queue_(queue) {}
  QueuePace(const QueuePace&) = delete;
  QueuePace& operator=(const QueuePace&) = delete;
  // Commands may still use their owner's memory, and buffers are freed only when their last command ends.
  ~QueuePace() { clFinish(queue_()); }

  void make_room_for(std::size_t commands) {
    if (round_commands_ >= commands_in_a_round) {
      cl::Event marker;
      queue_.enqueueMarkerWithWaitList(nullptr, &marker);
      queue_.flush();
      if (last_round_() != nullptr) last_round_.wait();
      last_round_ = marker;
      round_commands_ = 0;
    }
    round_commands_ += commands;
  }

  void drain() {
    queue_.finish();
    round_commands_ = 0;
    last_round_ = cl::Event();
  }

 private:
  static constexpr std::size_t commands_in_a_round = 256;

  cl::CommandQueue& queue_;
  std::size_t round_commands_ = 0;
  cl::Event last_round_;
};

}  // namespace gpuworth::opencl
