// As many fp32 multiply-adds as the GPU can do, and as little work as a kernel can do.
//
// In the first a thread advances 16 independent chains in registers, enough to hide the latency of each, so
// only the rate of multiply-adds limits it. In the second only the launch does.
#include "kernels/cuda/device/indexing.cuh"
#include "kernels/cuda/device/probe_kernels.hpp"

namespace gpuworth::nvidia {
namespace {

static_assert(fma_block_threads == block_threads);

// The factor and the addend are arguments, or the compiler would simplify the chains away.
__global__ void fma_chains_kernel(int rounds, float factor, float addend, float* totals) {
  float chains[fma_chains];
#pragma unroll
  for (int i = 0; i < fma_chains; ++i) chains[i] = static_cast<float>(thread_in_block() % 4 + i);
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int step = 0; step < fma_steps_per_round; ++step) {
#pragma unroll
      for (float& chain : chains) chain = chain * factor + addend;
    }
  }
  float total = 0;
#pragma unroll
  for (const float chain : chains) total += chain;
  totals[thread_in_grid()] = total;
}

__global__ void count_launch_kernel(unsigned* counter) { atomicAdd(counter, 1U); }

}  // namespace

void run_fma_chains(int blocks, int rounds, float* totals, cudaStream_t stream) {
  launch(fma_chains_kernel, blocks, block_threads, stream, rounds, 1.0F, 1.0F, totals);
}

void count_launch(unsigned* counter, cudaStream_t stream) {
  launch(count_launch_kernel, 1, 1, stream, counter);
}

}  // namespace gpuworth::nvidia
