// What a device allows a kernel and a buffer.
#pragma once

#include <cstdint>

#include "kernels/opencl/api.hpp"

namespace gpuworth::opencl {

struct Limits {
  std::int64_t group_items = 1;
  std::int64_t items_across = 1, items_down = 1;  // in a work-group's first and second dimension
  std::int64_t local_bytes = 0;
  std::int64_t allocation_bytes = 0;
  std::int64_t busy_groups = 1;  // about this many work-groups keep the whole device busy
};

inline Limits limits_of(const cl::Device& device) {
  const auto signed_size = [](auto size) { return static_cast<std::int64_t>(size); };
  const auto items = device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>();
  constexpr cl_uint intel_vendor_id = 0x8086;
  // Intel counts each execution unit, which is a small fraction of what the others call a compute unit.
  const bool has_small_units = device.getInfo<CL_DEVICE_VENDOR_ID>() == intel_vendor_id &&
                               (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) == 0;
  return {
      .group_items = signed_size(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()),
      .items_across = signed_size(items.at(0)),
      .items_down = signed_size(items.at(1)),
      .local_bytes = signed_size(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      .allocation_bytes = signed_size(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()),
      .busy_groups = signed_size(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()) * (has_small_units ? 2 : 8)};
}

}  // namespace gpuworth::opencl
