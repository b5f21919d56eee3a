#include "kernels/opencl/api.hpp"

#include <fmt/format.h>

#include <map>

namespace gpuworth::opencl {

std::string error_name(int code) {
#define NAMED(error) std::pair<const int, const char*>(error, #error)
  static const std::map<int, const char*> names = {
      NAMED(CL_DEVICE_NOT_FOUND),
      NAMED(CL_DEVICE_NOT_AVAILABLE),
      NAMED(CL_COMPILER_NOT_AVAILABLE),
      NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
      NAMED(CL_OUT_OF_RESOURCES),
      NAMED(CL_OUT_OF_HOST_MEMORY),
      NAMED(CL_BUILD_PROGRAM_FAILURE),
      NAMED(CL_MAP_FAILURE),
      NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
      NAMED(CL_INVALID_VALUE),
      NAMED(CL_INVALID_DEVICE),
      NAMED(CL_INVALID_COMMAND_QUEUE),
      NAMED(CL_INVALID_BUILD_OPTIONS),
      NAMED(CL_INVALID_WORK_GROUP_SIZE),
      NAMED(CL_INVALID_WORK_ITEM_SIZE),
      NAMED(CL_INVALID_BUFFER_SIZE),
  };
#undef NAMED
  const auto found = names.find(code);
  return found == names.end() ? fmt::format("error {}", code) : fmt::format("{} ({})", found->second, code);
}

}  // namespace gpuworth::opencl
