// The parts of a program that both backends compute alike, with the kernels of layer_kernels.hpp.
#pragma once

#include "kernels/cuda/plan/gpu_plan.hpp"
#include "kernels/gemm.hpp"

namespace gpuworth::nvidia {

Epilogue epilogue_of(const GpuPlan& plan, const Gemm& gemm);
Epilogue epilogue_of(const GpuPlan& plan, const Conv& op);
Epilogue epilogue_of(const GpuPlan& plan, const ConvInputGradient& op);
Epilogue epilogue_of(const GpuPlan& plan, const ConvWeightGradient& op);
Softmax softmax_of(const GpuPlan& plan, const SoftmaxLoss& op);

bool has_convolution(const Program& program);

// Applies bias, ReLU and mask to sums that are already in place. Adds nothing if there is none of them.
void add_epilogue(GpuPlan& plan, Epilogue epilogue, std::int64_t count);

// These add nothing for an op without a bias.
void add_bias_gradient(GpuPlan& plan, const DenseWeightGradient& op);
void add_bias_gradient(GpuPlan& plan, const ConvWeightGradient& op);

void add_layer(GpuPlan& plan, const MaxPool& op);
void add_layer(GpuPlan& plan, const MaxPoolGradient& op);
void add_layer(GpuPlan& plan, const SoftmaxLoss& op);

}  // namespace gpuworth::nvidia
