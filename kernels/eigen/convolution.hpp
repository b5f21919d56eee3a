// Convolution as products with tiles of image patches that fit the cache (im2col, a tile at a time).
// Images are stored [n, h, w, c] and filters [k, r, s, c], so a row of a patch is one run of memory.
#pragma once

#include "kernels/eigen/product.hpp"

namespace gpuworth::eigen {

// The scratch memory that each thread needs, in floats.
Index patch_tile_values(const ConvShape& shape);
Index weight_gradient_values(const ConvShape& shape);

// Thread t works in [data + t * values_each, data + (t + 1) * values_each).
struct Scratch {
  float* data = nullptr;
  Index values_each = 0;

  float* of_thread(Index thread) const { return data + thread * values_each; }
};

void convolve(const ConvShape& shape, const float* x, const float* w, float* y, const cpu::Epilogue& epilogue,
              const Scratch& scratch);
void convolve_input_gradient(const ConvShape& shape, const float* dy, const float* w, const float* mask,
                             float* dx, const Scratch& scratch);
void convolve_weight_gradient(const ConvShape& shape, const float* x, const float* dy, float* dw,
                              const float* step_size, const Scratch& scratch);

}  // namespace gpuworth::eigen
