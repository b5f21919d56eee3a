// The data that every backend computes on: random, well scaled, and the same on every machine.
#pragma once

#include <cstdint>
#include <vector>

#include "gpuworth/program.hpp"

namespace gpuworth {

// The index-th number of a stream (the SplitMix64 generator, which can start anywhere).
inline std::uint64_t random_bits(std::uint64_t stream, std::uint64_t index) {
  std::uint64_t bits = ((stream << 48U) + index + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

// A tensor's values before a step. Computed tensors are NaN, so that one left unwritten shows.
std::vector<float> starting_values(const Program& program, TensorId id, float learning_rate);

}  // namespace gpuworth
