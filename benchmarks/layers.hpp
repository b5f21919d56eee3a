// The workloads that are one layer: matmul and conv. Training one means its output and both gradients.
#pragma once

#include "benchmarks/workload.hpp"

namespace gpuworth {

Workload parse_matmul(std::string_view shape);
Workload parse_conv(std::string_view shape);

// Throws BadInput if the filter is larger than the padded image.
void check_filter_fits(const ConvShape& shape);

// The range of uniform weights that keeps the variance through a ReLU layer (He et al., 2015).
float weight_range(double fan_in);

}  // namespace gpuworth
