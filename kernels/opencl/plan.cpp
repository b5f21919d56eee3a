#include "kernels/opencl/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "kernels/opencl/captured_stdout.hpp"
#include "kernels/opencl/launches.hpp"
#include "kernels/opencl/round_trip.hpp"
#include "text/display.hpp"
#include "text/parse.hpp"

namespace gpuworth::opencl {
namespace {

// A driver keeps every queued command in memory. So after each round of this many launches, the host waits
// for the round before it. The device then still has a whole round to work on.
constexpr std::size_t launches_in_a_round = 256;

void check_tensor_sizes(const Program& program, const Limits& limits) {
  for (const Tensor& tensor : program.tensors) {
    if (tensor.bytes() > limits.allocation_bytes) {
      throw Unsupported(fmt::format("'{}' takes {}, and the device's OpenCL driver allows {} in one buffer",
                                    tensor.name, format_bytes(tensor.bytes()),
                                    format_bytes(limits.allocation_bytes)));
    }
    if (tensor.elements() > INT32_MAX) {
      throw Unsupported(fmt::format("'{}' has more values than the OpenCL kernels can index", tensor.name));
    }
  }
}

class OpenClPlan final : public Plan {
 public:
  OpenClPlan(const Program& program, const Settings& settings, const Device& description, OpenDevice& open)
      : program_(program), open_(open) {
    const std::int64_t budget = std::min(settings.memory_budget_bytes, description.memory_bytes);
    if (program.bytes() > budget) throw OutOfMemory(program.bytes());  // not worth a compile
    check_tensor_sizes(program, open_.limits);

    CompileNotice notice(settings.on_compiling);
    step_ = lay_out_step(program, open_, notice);
    const std::int64_t bytes = program.bytes() + step_.workspace_bytes;
    if (bytes > budget) throw OutOfMemory(bytes);

    const bool is_round_trip = settings.mode == Mode::round_trip;
    const bool is_shared = description.shares_host_memory;
    try {
      allocate(is_round_trip && is_shared);
      for (const Launch& launch : step_.launches) launch.bind(memory_);
      run_new_code(notice);
      if (is_round_trip) add_host_sides(is_shared);
    } catch (const cl::Error& error) {
      const cl_int code = error.err();
      if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY) throw OutOfMemory(bytes);
      throw;
    }

    notes_.choices.assign(step_.choices.begin(), step_.choices.end());
    if (is_round_trip) notes_.choices.emplace_back(is_shared ? "mapped buffers, no copies" : "pinned copies");
    if (step_.uses_blas && open.blas.caveat) notes_.caveats.push_back(*open.blas.caveat);
    if (description.kind == Kind::cpu) {
      notes_.threads = static_cast<int>(open_.device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
    }
  }

  // Buffers are freed only when their last command ends, and the next plan counts on the memory.
  ~OpenClPlan() override { clFinish(open_.queue()); }

  void upload(TensorId tensor, std::span<const float> values) override {
    with_named_errors([&] {
      HostSide* host = drained_host_side(tensor, values.size());
      if (host != nullptr && program_.tensor(tensor).is_batch()) {
        std::memcpy(host->values(), values.data(), values.size_bytes());
        return;
      }
      // A result reaches the host's side as it does in a step.
      if (host != nullptr) host->enqueue_before_step();
      open_.queue.enqueueWriteBuffer(buffer(tensor), CL_TRUE, 0, values.size_bytes(), values.data());
      if (host != nullptr) host->enqueue_after_step();
      open_.queue.finish();
      if (program_.tensor(tensor).role == Role::step_size) memory_.step_size = values[0];
    });
  }

  void download(TensorId tensor, std::span<float> values) override {
    with_named_errors([&] {
      if (const HostSide* host = drained_host_side(tensor, values.size())) {
        std::memcpy(values.data(), host->values(), values.size_bytes());
      } else {
        open_.queue.enqueueReadBuffer(buffer(tensor), CL_TRUE, 0, values.size_bytes(), values.data());
      }
    });
  }

  void run() override {
    with_named_errors([&] {
      if (round_launches_ >= launches_in_a_round) end_round();
      for (auto& [tensor, host] : host_sides_) host.enqueue_before_step();
      for (const Launch& launch : step_.launches) launch.enqueue(memory_);
      for (auto& [tensor, host] : host_sides_) host.enqueue_after_step();
      round_launches_ += step_.launches.size() + host_sides_.size();
    });
  }

  void wait() override {
    with_named_errors([&] { open_.queue.finish(); });
    round_launches_ = 0;
    last_round_ = cl::Event();
  }

  PlanNotes notes() const override { return notes_; }

 private:
  const cl::Buffer& buffer(TensorId tensor) const {
    return memory_.tensors[static_cast<std::size_t>(tensor)];
  }

  static bool crosses(const Tensor& tensor) { return tensor.is_batch() || tensor.role == Role::result; }

  void allocate(bool maps_what_crosses) {
    // Drivers allocate at first use, so filling a buffer is what finds out whether it fits.
    const auto zeros = [&](std::int64_t bytes, cl_mem_flags flags) {
      cl::Buffer made(open_.context, CL_MEM_READ_WRITE | flags, static_cast<std::size_t>(bytes));
      open_.queue.enqueueFillBuffer(made, 0.0F, 0, static_cast<std::size_t>(bytes));
      return made;
    };
    try {
      for (const Tensor& tensor : program_.tensors) {
        const bool is_mapped = maps_what_crosses && crosses(tensor);
        memory_.tensors.push_back(zeros(tensor.bytes(), is_mapped ? CL_MEM_ALLOC_HOST_PTR : 0));
      }
      if (step_.workspace_bytes > 0) memory_.workspace = zeros(step_.workspace_bytes, 0);
      open_.queue.finish();
    } catch (const cl::Error& error) {
      clFinish(open_.queue());
      // Elsewhere this code can mean any fault.
      if (error.err() == CL_OUT_OF_RESOURCES) throw cl::Error(CL_MEM_OBJECT_ALLOCATION_FAILURE, error.what());
      throw;
    }
  }

  void run_new_code(CompileNotice& notice) {
    for (const Launch& launch : step_.launches) {
      if (open_.launched_code.contains(launch.code)) continue;
      notice.begin();
      const CapturedStdout printed;
      try {
        launch.enqueue(memory_);
      } catch (const cl::Error& error) {
        if (error.err() != CL_BUILD_PROGRAM_FAILURE) throw;
        throw std::runtime_error(fmt::format("{}. Its log:\n{}", describe(error), trim(printed.text())));
      }
      open_.queue.finish();
      open_.launched_code.insert(launch.code);
    }
  }

  void add_host_sides(bool is_shared) {
    for (TensorId id = 0; id < program_.tensor_count(); ++id) {
      const Tensor& tensor = program_.tensor(id);
      if (!crosses(tensor)) continue;
      const auto direction =
          tensor.is_batch() ? HostSide::Direction::to_device : HostSide::Direction::to_host;
      host_sides_.try_emplace(id, open_, buffer(id), direction, is_shared);
    }
  }

  // Null for a tensor that stays on the device.
  HostSide* drained_host_side(TensorId tensor, std::size_t count) {
    if (std::cmp_not_equal(count, program_.tensor(tensor).elements())) {
      throw std::logic_error(
          fmt::format("'{}' does not hold {} values", program_.tensor(tensor).name, count));
    }
    wait();
    const auto found = host_sides_.find(tensor);
    return found == host_sides_.end() ? nullptr : &found->second;
  }

  void end_round() {
    cl::Event marker;
    open_.queue.enqueueMarkerWithWaitList(nullptr, &marker);
    open_.queue.flush();
    if (last_round_() != nullptr) last_round_.wait();
    last_round_ = marker;
    round_launches_ = 0;
  }

  const Program& program_;
  OpenDevice& open_;
  Step step_;
  Memory memory_;
  std::map<TensorId, HostSide> host_sides_;
  PlanNotes notes_;
  std::size_t round_launches_ = 0;
  cl::Event last_round_;
};

}  // namespace

std::unique_ptr<Plan> make_plan(const Program& program, const Settings& settings, const Device& description,
                                OpenDevice& open) {
  return std::make_unique<OpenClPlan>(program, settings, description, open);
}

}  // namespace gpuworth::opencl
