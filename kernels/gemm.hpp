// The three dense ops as one kind of matrix product, so that a backend needs only that.
#pragma once

#include "gpuworth/program.hpp"

namespace gpuworth {

// c[m, n] = a[m, k] b[k, n], all row-major; then, in this order, whichever of the rest are set.
struct Gemm {
  std::int64_t m = 1, n = 1, k = 1;
  TensorId a = no_tensor, b = no_tensor, c = no_tensor;
  bool a_transposed = false;  // stored as [k, m]
  bool b_transposed = false;  // stored as [n, k]

  TensorId step_size = no_tensor;  // c += step_size * product, in place of c = product
  TensorId bias = no_tensor;       // [n], added to each row
  bool relu = false;
  TensorId mask = no_tensor;  // [m, n]: c is 0 wherever mask <= 0

  // Lengths of the stored rows.
  std::int64_t lda() const { return a_transposed ? m : k; }
  std::int64_t ldb() const { return b_transposed ? k : n; }

  // The product that gives c's transpose: (a b)' = b' a'.
  Gemm transposed() const {
    Gemm other = *this;
    std::swap(other.m, other.n);
    std::swap(other.a, other.b);
    other.a_transposed = !b_transposed;
    other.b_transposed = !a_transposed;
    return other;
  }
};

inline Gemm as_gemm(const Dense& op) {
  const DenseShape& shape = op.shape;
  Gemm gemm{shape.m, shape.n, shape.k, op.x, op.w, op.y, shape.x_transposed, shape.w_transposed};
  gemm.bias = op.bias;
  gemm.relu = op.relu;
  return gemm;
}

// dx = dy w'
inline Gemm as_gemm(const DenseInputGradient& op) {
  const DenseShape& shape = op.shape;
  Gemm gemm{shape.m, shape.k, shape.n, op.dy, op.w, op.dx, false, !shape.w_transposed};
  gemm.mask = op.mask;
  return shape.x_transposed ? gemm.transposed() : gemm;
}

// dw = x' dy. The bias gradient is left to the caller.
inline Gemm as_gemm(const DenseWeightGradient& op) {
  const DenseShape& shape = op.shape;
  Gemm gemm{shape.k, shape.n, shape.m, op.x, op.dy, op.dw, !shape.x_transposed, false};
  gemm.step_size = op.step_size;
  return shape.w_transposed ? gemm.transposed() : gemm;
}

}  // namespace gpuworth
