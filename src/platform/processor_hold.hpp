// Keeps another process's main thread on one processor for a while.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <optional>
#include <sstream>
#include <string>

#include "platform/files.hpp"

namespace gpuworth {

inline std::optional<int> last_processor_of(pid_t process) {
  const std::string stat = read_system_file("/proc/" + std::to_string(process) + "/stat").value_or(")");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));  // from the 3rd on; the processor is the 39th
  std::string skipped;
  for (int field = 3; field < 39; ++field) fields >> skipped;
  int processor = 0;
  return fields >> processor ? std::optional(processor) : std::nullopt;
}

// Does nothing if the thread may not run there, or has gone.
class ProcessorHold {
 public:
  ProcessorHold(pid_t process, int processor) : process_(process) {
    cpu_set_t only{};
    CPU_SET(processor, &only);
    is_held_ = sched_getaffinity(process, sizeof before_, &before_) == 0 && CPU_ISSET(processor, &before_) &&
               sched_setaffinity(process, sizeof only, &only) == 0;
  }
  ProcessorHold(const ProcessorHold&) = delete;
  ProcessorHold& operator=(const ProcessorHold&) = delete;
  ~ProcessorHold() {
    if (is_held_) sched_setaffinity(process_, sizeof before_, &before_);
  }

 private:
  pid_t process_;
  cpu_set_t before_{};
  bool is_held_ = false;
};

}  // namespace gpuworth
