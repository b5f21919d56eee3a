// The SGD update, bias, ReLU and ReLU's gradient, applied to a sum while it is still in a register.
#pragma once

#include "kernels/cuda/device/indexing.cuh"

namespace gpuworth::nvidia {

// c is read only for an update: otherwise it may hold anything.
template <typename T>
__device__ inline float finished(const Epilogue& epilogue, int index, float sum) {
  if (epilogue.step_size != nullptr) sum = value_at<T>(epilogue.c, index) + *epilogue.step_size * sum;
  if (epilogue.bias != nullptr) {
    const int run = divide(index, epilogue.bias_run).quotient;
    sum += value_at<T>(epilogue.bias, divide(run, epilogue.bias_count).remainder);
  }
  if (epilogue.relu && sum < 0) sum = 0;  // not fmaxf, which would turn NaN into 0
  if (epilogue.mask != nullptr && value_at<T>(epilogue.mask, index) <= 0) sum = 0;
  return sum;
}

template <typename T>
__device__ inline void finish(const Epilogue& epilogue, int index, float sum) {
  set_value<T>(epilogue.c, index, finished<T>(epilogue, index, sum));
}

}  // namespace gpuworth::nvidia
