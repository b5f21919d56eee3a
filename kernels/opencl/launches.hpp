// Turns a program's ops into the kernel launches and CLBlast calls of one step.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "gpuworth/program.hpp"
#include "kernels/opencl/open_device.hpp"

namespace gpuworth::opencl {

// Launches are laid out first, since they decide how much memory a plan needs. So they get it only later.
struct Memory {
  std::vector<cl::Buffer> tensors;
  cl::Buffer workspace;  // scratch that no op keeps anything in
  float step_size = 0;   // the value last uploaded: CLBlast takes its factors from the host
};

struct Launch {
  std::string code;  // launches with the same code run the same compiled kernels
  std::function<void(const Memory&)> bind;
  std::function<void(const Memory&)> enqueue;
};

struct Step {
  std::vector<Launch> launches;
  std::int64_t workspace_bytes = 0;
  std::set<std::string> choices;
  bool uses_blas = false;
};

// Builds our kernels where that has not been done. No tensor may have 2^31 values or more.
Step lay_out_step(const Program& program, OpenDevice& open, CompileNotice& notice);

}  // namespace gpuworth::opencl
