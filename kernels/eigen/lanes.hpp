// One vector register of the instruction set that this module is built for.
#pragma once

#include <cstring>

namespace gpuworth::eigen {

#if defined(__AVX512F__)
inline constexpr int lanes = 16, vector_registers = 32;
#elif defined(__AVX2__)
inline constexpr int lanes = 8, vector_registers = 16;
#elif defined(__aarch64__)
inline constexpr int lanes = 4, vector_registers = 32;
#else
inline constexpr int lanes = 4, vector_registers = 16;
#endif

using Lanes = float __attribute__((vector_size(lanes * sizeof(float))));

inline Lanes load(const float* from) {
  Lanes values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

inline void store(float* to, Lanes values) { std::memcpy(to, &values, sizeof values); }

inline float sum_of(Lanes values) {
  using Four = float __attribute__((vector_size(4 * sizeof(float))));
  Four sums = {values[0], values[1], values[2], values[3]};
  for (int i = 4; i < lanes; i += 4) sums += Four{values[i], values[i + 1], values[i + 2], values[i + 3]};
  sums += Four{sums[2], sums[3], sums[2], sums[3]};
  return sums[0] + sums[1];
}

}  // namespace gpuworth::eigen
