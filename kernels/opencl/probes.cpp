#include "kernels/opencl/probes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "kernel_sources.hpp"
#include "kernels/opencl/queue_pace.hpp"
#include "kernels/opencl/round_trip.hpp"
#include "kernels/opencl/tiling.hpp"

namespace gpuworth::opencl {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::int64_t upload_bytes = 16 * mebibyte;
// The shape of the loop in probes.cl, and the whole work of one of its work-items.
constexpr std::int64_t chains = 8, links_in_a_round = 16, multiply_adds_of_an_item = 1 << 16;

// Small whole numbers, so that every sum of the probes is exact. Never 0, which is what the output starts as.
float pattern_at(std::size_t index) { return static_cast<float>(1 + index % 251); }

void write_pattern(void* values, std::int64_t bytes) {
  const std::span floats(static_cast<float*>(values), bytes / sizeof(float));
  for (std::size_t i = 0; i < floats.size(); ++i) floats[i] = pattern_at(i);
}

// Of each of the copy's two buffers.
std::int64_t uncached_bytes(const Device& description, const OpenDevice& open) {
  // A discrete card's driver reports only its first-level cache. Its last level grows with its memory.
  const auto cache_bytes = static_cast<std::int64_t>(open.device.getInfo<CL_DEVICE_GLOBAL_MEM_CACHE_SIZE>());
  const std::int64_t wanted =
      description.shares_host_memory ? 2 * cache_bytes : description.memory_bytes / 32;
  const std::int64_t bytes =
      std::min(std::clamp(wanted, 64 * mebibyte, 512 * mebibyte), open.limits.allocation_bytes);
  if (bytes < 32 * mebibyte) throw Unsupported("the device's largest buffer could fit in a cache");
  return bytes / mebibyte * mebibyte;
}

// Every probe turns the pattern into `scale * pattern + shift` in its output.
class OpenClProbe final : public Probe {
 public:
  OpenClProbe(Ceiling ceiling, const Settings& settings, const Device& description, OpenDevice& open)
      : open_(open),
        budget_bytes_(std::min(settings.memory_budget_bytes, description.memory_bytes)),
        pace_(open.queue) {
    if (ceiling == Ceiling::pinned_copy || ceiling == Ceiling::pageable_copy) {
      prepare_upload(ceiling == Ceiling::pinned_copy);
      return;
    }
    CompileNotice notice(settings.on_compiling);
    const auto native_lanes = open.device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>();
    const std::int64_t lanes = std::bit_floor(std::clamp<cl_uint>(native_lanes, 1, 16));
    const std::string values = lanes == 1 ? "float" : fmt::format("float{}", lanes);
    const BuiltProgram built = program_for_any_group(open, probes_source, "-DValues=" + values, notice);
    if (ceiling == Ceiling::fma) {
      const std::int64_t items = 4 * open.limits.busy_groups * built.group_items;
      const std::int64_t links = multiply_adds_of_an_item / lanes / chains;
      prepare_kernel(built, "multiply_add", items, items * lanes * 4);
      kernel_.setArg(2, static_cast<cl_uint>(links / links_in_a_round));
      kernel_.setArg(3, 1.0F);
      kernel_.setArg(4, 1.0F);
      work_ = 2 * static_cast<double>(items * multiply_adds_of_an_item);
      scale_ = chains;
      const std::int64_t chain_starts = chains * (chains - 1) / 2;
      shift_ = static_cast<float>(chain_starts + chains * links);
    } else if (ceiling == Ceiling::memory) {
      const std::int64_t bytes = uncached_bytes(description, open);
      prepare_kernel(built, "copy_values", bytes / 16, bytes);
      work_ = 2 * static_cast<double>(bytes);
    } else {
      prepare_kernel(built, "copy_one_value", built.group_items, 4);
    }
    // Some drivers compile at the first launch. is_correct() must not take its result for a later step's.
    if (open.launched_code.insert(fmt::format("{} probe", name_of(ceiling))).second) {
      notice.begin();
      enqueue();
      open.queue.enqueueFillBuffer(out_, 0.0F, 0, bytes_);
    }
    pace_.drain();
  }

  void run() override {
    with_named_errors([&] { enqueue(); });
  }

  void wait() override {
    with_named_errors([&] { pace_.drain(); });
  }

  double work() const override { return work_; }

  bool is_correct() override {
    return with_named_errors([&] {
      auto* values = static_cast<float*>(open_.queue.enqueueMapBuffer(out_, CL_TRUE, CL_MAP_READ, 0, bytes_));
      std::size_t right = 0;
      while (right < bytes_ / sizeof(float) && values[right] == scale_ * pattern_at(right) + shift_) ++right;
      open_.queue.enqueueUnmapMemObject(out_, values);
      return right == bytes_ / sizeof(float);
    });
  }

 private:
  void allocate(std::int64_t bytes, bool with_input) {
    const std::int64_t total = with_input ? 2 * bytes : bytes;
    if (total > budget_bytes_) throw OutOfMemory(total);
    if (bytes > open_.limits.allocation_bytes) throw Unsupported("the device's largest buffer is too small");
    bytes_ = static_cast<std::size_t>(bytes);
    allocating(total, [&] {
      out_ = open_.zeros(bytes);
      if (with_input) in_ = open_.zeros(bytes);
    });
  }

  void prepare_upload(bool is_pinned) {
    allocate(upload_bytes, false);
    work_ = upload_bytes;
    if (is_pinned) {
      pinned_.emplace(open_, out_, HostSide::Direction::to_device, false);
    } else {
      pageable_.resize(upload_bytes / sizeof(float));
    }
    write_pattern(is_pinned ? pinned_->values() : pageable_.data(), upload_bytes);
  }

  void prepare_kernel(const BuiltProgram& built, const char* name, std::int64_t items, std::int64_t bytes) {
    allocate(bytes, true);
    void* values = open_.queue.enqueueMapBuffer(in_, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes_);
    write_pattern(values, bytes);
    open_.queue.enqueueUnmapMemObject(in_, values);
    kernel_ = cl::Kernel(*built.program, name);
    kernel_.setArg(0, in_);
    kernel_.setArg(1, out_);
    items_ = cl::NDRange(items);
    group_items_ = cl::NDRange(built.group_items);
  }

  void enqueue() {
    pace_.make_room_for(1);
    if (pinned_) {
      pinned_->enqueue_before_step();
    } else if (!pageable_.empty()) {
      open_.queue.enqueueWriteBuffer(out_, CL_FALSE, 0, bytes_, pageable_.data());
    } else {
      open_.queue.enqueueNDRangeKernel(kernel_, cl::NullRange, items_, group_items_);
    }
  }

  OpenDevice& open_;
  std::int64_t budget_bytes_;
  std::size_t bytes_ = 0;
  double work_ = 1;
  float scale_ = 1, shift_ = 0;
  cl::Buffer in_, out_;
  cl::Kernel kernel_;
  cl::NDRange items_, group_items_;
  std::optional<HostSide> pinned_;
  std::vector<float> pageable_;
  QueuePace pace_;  // last, so that it drains the queue before the rest is freed
};

}  // namespace

std::unique_ptr<Probe> make_probe(Ceiling ceiling, const Settings& settings, const Device& description,
                                  OpenDevice& open) {
  const bool is_copy = ceiling == Ceiling::pinned_copy || ceiling == Ceiling::pageable_copy;
  if (is_copy && description.shares_host_memory) return nullptr;
  return std::make_unique<OpenClProbe>(ceiling, settings, description, open);
}

}  // namespace gpuworth::opencl
