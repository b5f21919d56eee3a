// The opencl module's entry point.
#include "gpuworth/backend.hpp"

#include <fmt/format.h>

#include <map>

#include "kernels/opencl/blas.hpp"
#include "kernels/opencl/devices.hpp"
#include "kernels/opencl/plan.hpp"

namespace gpuworth::opencl {
namespace {

class OpenClBackend final : public Backend {
 public:
  ~OpenClBackend() override { release_blas_programs(); }

  Inventory inventory() override { return found().inventory; }

  std::optional<std::int64_t> free_bytes(int device) override {
    if (found().inventory.devices.at(device).shares_host_memory) return std::nullopt;
    return with_named_errors([&] { return free_device_bytes(found().handles.at(device)); });
  }

  std::unique_ptr<Plan> prepare(const Program& program, const Settings& settings) override {
    const Device& description = found().inventory.devices.at(settings.device);
    if (!description.unusable_reason.empty()) throw Unsupported(description.unusable_reason);
    if (settings.precision != Precision::fp32) {
      throw Unsupported(fmt::format("opencl computes in fp32 only, not in {}", name_of(settings.precision)));
    }
    return with_named_errors([&] {
      OpenDevice& open =
          opened_.try_emplace(settings.device, found().handles.at(settings.device)).first->second;
      return make_plan(program, settings, description, open);
    });
  }

 private:
  const FoundDevices& found() {
    if (!found_) found_ = find_devices();
    return *found_;
  }

  std::optional<FoundDevices> found_;
  std::map<int, OpenDevice> opened_;
};

}  // namespace
}  // namespace gpuworth::opencl

gpuworth::Backend* gpuworth_make_backend() { return new gpuworth::opencl::OpenClBackend; }
