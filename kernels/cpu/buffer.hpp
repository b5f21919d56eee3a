// Zeroed, aligned host memory.
#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

#include "kernels/cpu/team.hpp"

namespace gpuworth::cpu {

class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index bytes) {
    // A product strides through a large matrix, and misses the TLB far less on huge pages.
    constexpr Index huge_page = Index{2} << 20, cache_line = 64;
    const Index alignment = bytes >= huge_page / 2 ? huge_page : cache_line;
    const auto size = static_cast<std::size_t>(divide_up(std::max<Index>(bytes, 1), alignment) * alignment);
    data_.reset(static_cast<float*>(std::aligned_alloc(static_cast<std::size_t>(alignment), size)));
    if (!data_) throw std::bad_alloc();
    if (alignment == huge_page) madvise(data_.get(), size, MADV_HUGEPAGE);  // only advice: failing is fine
    std::memset(data_.get(), 0, static_cast<std::size_t>(bytes));
  }

  float* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(float* data) const { std::free(data); }
  };
  std::unique_ptr<float, Free> data_;
};

}  // namespace gpuworth::cpu
