#include "kernels/opencl/open_device.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gpuworth/errors.hpp"
#include "kernel_sources.hpp"

namespace gpuworth::opencl {

CompileNotice::~CompileNotice() {
  try {
    if (has_begun_) on_compiling_(false);
  } catch (const std::exception&) {
    // The listener is gone, and will be missed again at the next thing that it is told.
  }
}

void CompileNotice::begin() {
  if (!std::exchange(has_begun_, true)) on_compiling_(true);
}

void allocating(std::int64_t needed_bytes, const std::function<void()>& action) {
  try {
    action();
  } catch (const cl::Error& error) {
    const cl_int code = error.err();
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
      throw OutOfMemory(needed_bytes);
    throw;
  }
}

OpenDevice::OpenDevice(const cl::Device& opened)
    : device(opened),
      limits(limits_of(opened)),
      blas(settle_blas_tuning(opened, limits)),
      context(opened),
      queue(context, opened) {}

cl::Buffer OpenDevice::zeros(std::int64_t bytes, cl_mem_flags flags) {
  try {
    cl::Buffer made(context, CL_MEM_READ_WRITE | flags, static_cast<std::size_t>(bytes));
    queue.enqueueFillBuffer(made, 0.0F, 0, static_cast<std::size_t>(bytes));
    queue.finish();
    return made;
  } catch (const cl::Error& error) {
    // Elsewhere this code can mean any fault.
    if (error.err() == CL_OUT_OF_RESOURCES) throw cl::Error(CL_MEM_OBJECT_ALLOCATION_FAILURE, error.what());
    throw;
  }
}

const cl::Program* OpenDevice::program(std::string_view source, const std::string& definitions,
                                       std::int64_t group_items, CompileNotice& notice) {
  const auto key = std::pair(source.data(), definitions);
  if (const auto found = programs_.find(key); found != programs_.end()) {
    return found->second.fits ? &found->second.program : nullptr;
  }

  notice.begin();
  cl::Program built(context, fmt::format("{}#line 1\n{}", epilogue_source, source));
  const std::string options = "-cl-std=CL1.2 -cl-denorms-are-zero " + definitions;
  // The C call, since the bindings of different years throw different things here.
  cl_device_id id = device();
  if (const cl_int status = clBuildProgram(built(), 1, &id, options.c_str(), nullptr, nullptr);
      status != CL_SUCCESS) {
    throw std::runtime_error(fmt::format("the OpenCL driver could not build the kernels: {}. Its log:\n{}",
                                         error_name(status),
                                         shortened_log(built.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device))));
  }
  std::vector<cl::Kernel> kernels;
  built.createKernels(&kernels);
  const bool fits = std::ranges::all_of(kernels, [&](const cl::Kernel& kernel) {
    return std::cmp_greater_equal(kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device), group_items) &&
           std::cmp_less_equal(kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device), limits.local_bytes);
  });
  const Built& kept = programs_[key] = {built, fits};
  return fits ? &kept.program : nullptr;
}

}  // namespace gpuworth::opencl
