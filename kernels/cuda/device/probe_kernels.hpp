// The kernels that measure a GPU's ceilings.
#pragma once

#include <cuda_runtime_api.h>

namespace gpuworth::nvidia {

inline constexpr int fma_block_threads = 256, fma_chains = 16, fma_steps_per_round = 32;

// Chain i of thread t starts at t % 4 + i, and each step adds 1. totals[t] becomes the sum of its chains.
void run_fma_chains(int blocks, int rounds, float* totals, cudaStream_t stream);

// One thread adds 1 to the counter.
void count_launch(unsigned* counter, cudaStream_t stream);

}  // namespace gpuworth::nvidia
