// A device in use: its limits, its queue, and the kernels that have been built for it. Plans share it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "kernels/opencl/blas_tuning.hpp"
#include "kernels/opencl/limits.hpp"

namespace gpuworth::opencl {

// Says once that compiling has begun, and at its own end that compiling is over.
class CompileNotice {
 public:
  explicit CompileNotice(const std::function<void(bool)>& on_compiling) : on_compiling_(on_compiling) {}
  CompileNotice(const CompileNotice&) = delete;
  CompileNotice& operator=(const CompileNotice&) = delete;
  ~CompileNotice();

  void begin();

 private:
  const std::function<void(bool)>& on_compiling_;
  bool has_begun_ = false;
};

// Runs an action that allocates. If the driver refuses, throws OutOfMemory with `needed_bytes`.
void allocating(std::int64_t needed_bytes, const std::function<void()>& action);

class OpenDevice {
 public:
  explicit OpenDevice(const cl::Device& opened);

  // Builds the program unless that has been done. Null if one of its kernels then takes too many registers
  // or too much local memory for work-groups of `group_items`. A failed build throws its log.
  const cl::Program* program(std::string_view source, const std::string& definitions,
                             std::int64_t group_items, CompileNotice& notice);

  // Drivers allocate at first use, so filling a buffer is what finds out whether it fits.
  cl::Buffer zeros(std::int64_t bytes, cl_mem_flags flags = 0);

  const cl::Device device;
  const Limits limits;
  const BlasTuning blas;
  const cl::Context context;
  cl::CommandQueue queue;
  // CLBlast compiles at a routine's first call, and some drivers at a kernel's first launch.
  std::set<std::string> launched_code;

 private:
  struct Built {
    cl::Program program;
    bool fits = false;
  };
  std::map<std::pair<const char*, std::string>, Built> programs_;
};

}  // namespace gpuworth::opencl
