// The workloads that are layer lists: mlp and net.
#pragma once

#include "benchmarks/workload.hpp"

namespace gpuworth {

inline constexpr std::size_t most_layers = 256;

struct ImageShape {
  std::int64_t c = 1, h = 1, w = 1;
};

struct Layer {
  enum class Type { dense, conv, pool };
  Type type = Type::dense;
  ImageShape in, out;                            // a dense layer's output is c x 1 x 1
  std::int64_t window = 1, pad = 0, stride = 1;  // of a conv or pool layer
};

Workload parse_mlp(std::string_view shape);
Workload parse_net(std::string_view shape);

// The last layer is dense. Every other dense or conv layer ends in ReLU.
Program network_program(const std::vector<Layer>& layers, Phase phase, std::int64_t batch);

}  // namespace gpuworth
