#include "kernels/cuda/own/own_backend.hpp"

#include "kernels/cuda/check.hpp"
#include "kernels/cuda/own/fusion.hpp"
#include "kernels/cuda/own/products.hpp"
#include "kernels/cuda/plan/layer_stages.hpp"
#include "kernels/cuda/plan/probes.hpp"

namespace gpuworth::nvidia {
namespace {

void require_kernels(const Program& program, const Settings& settings) {
  if (settings.precision == Precision::fp32) return;
  if (settings.precision != Precision::fp16) {
    throw Unsupported("the cuda backend has fp32 and fp16 only; cublas has " +
                      std::string(name_of(settings.precision)));
  }
  if (has_convolution(program)) throw Unsupported("the cuda backend has no fp16 convolution; cublas has");
  const Gpu gpu = gpu_at(settings.device);
  require_precision(gpu, settings.precision);
  // A new card can run code that was built for an old one, in which the wmma kernels are empty.
  int architecture = 0;
  make_current(gpu);
  check(load_kernels(architecture), "load the kernels");
  if (architecture >= 70) return;
  throw Unsupported(
      "this build's code for the GPU has no tensor-core kernels: rebuild with -DCMAKE_CUDA_ARCHITECTURES=" +
      std::to_string(gpu.capability));
}

template <typename Kind>
void add_op(GpuPlan& plan, const LaunchPolicy& policy, const Kind& op) {
  if constexpr (requires { as_gemm(op); }) {
    add_product(plan, policy, as_gemm(op));
  } else if constexpr (requires { add_layer(plan, op); }) {
    add_layer(plan, op);
  } else {
    add_product(plan, policy, op);
  }
  if constexpr (requires { op.dbias; }) add_bias_gradient(plan, op);
}

class OwnBackend final : public Backend {
 public:
  explicit OwnBackend(LaunchPolicy policy) : policy_(std::move(policy)) {}

  Inventory inventory() override { return list_gpus(); }
  std::optional<std::int64_t> free_bytes(int device) override { return free_bytes_of(gpu_at(device)); }
  std::unique_ptr<Probe> prepare_probe(Ceiling ceiling, const Settings& settings) override {
    return make_probe(ceiling, settings);
  }

  std::unique_ptr<Plan> prepare(const Program& program, const Settings& settings) override {
    require_kernels(program, settings);
    auto plan = std::make_unique<GpuPlan>(program, settings, Layout::nchw_with_krsc_filters);
    PostponedUpdates updates(*plan);
    for (std::span<const Op> ops = program.ops; !ops.empty();) {
      const std::size_t fused = try_add_classifier(*plan, ops);
      if (fused == 0 && !updates.try_postpone(ops.front())) {
        std::visit([&](const auto& op) { add_op(*plan, policy_, op); }, ops.front());
      }
      ops = ops.subspan(std::max<std::size_t>(fused, 1));
    }
    updates.add_stages();
    plan->seal();
    return plan;
  }

 private:
  LaunchPolicy policy_;
};

}  // namespace

std::unique_ptr<Backend> make_own_backend(LaunchPolicy policy) {
  return std::make_unique<OwnBackend>(std::move(policy));
}

}  // namespace gpuworth::nvidia
