// A program is what one step computes: tensors, and a straight line of layer-level ops.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace gpuworth {

// An index into Program::tensors.
using TensorId = int;
inline constexpr TensorId no_tensor = -1;

enum class Role {
  input,         // part of the batch: a round trip uploads it every step
  labels,        // the same, holding whole class numbers as floats
  parameter,     // weights or biases: they stay on the device
  step_size,     // one value, -rate / batch. It may be uploaded anew between steps, so never freeze it
  intermediate,  // written by one op, and stays on the device
  result,        // written by one op: a round trip downloads it every step
};

// Outside a plan every tensor is dense row-major fp32. Inside, a backend may store it as it likes.
struct Tensor {
  std::string name;
  std::vector<std::int64_t> shape;
  Role role = Role::intermediate;
  // Of the seeded data: an input or parameter is uniform in (-range, range), labels in [0, range).
  float range = 1;

  std::int64_t elements() const {
    std::int64_t count = 1;
    for (const std::int64_t size : shape) count *= size;
    return count;
  }
  std::int64_t bytes() const { return elements() * std::int64_t{sizeof(float)}; }
  bool is_batch() const { return role == Role::input || role == Role::labels; }
  bool is_computed() const { return role == Role::intermediate || role == Role::result; }
};

// y[m, n] = x[m, k] w[k, n]. A gradient is stored like the tensor that it belongs to.
// x may be an image tensor [m, c, h, w] with k = c h w.
struct DenseShape {
  std::int64_t m = 1, k = 1, n = 1;
  bool x_transposed = false;  // stored as [k, m]
  bool w_transposed = false;  // stored as [n, k]
};

// Cross-correlation: y[n, k, p, q] from x[n, c, h, w] and filters [k, c, r, s]. Padding is zeros, and may
// be wider than the filter.
struct ConvShape {
  std::int64_t n = 1, c = 1, h = 1, w = 1, k = 1, r = 1, s = 1, pad = 0, stride = 1;

  std::int64_t p() const { return (h + 2 * pad - r) / stride + 1; }
  std::int64_t q() const { return (w + 2 * pad - s) / stride + 1; }
};

// y[n, c, p, q] from x[n, c, h, w], over whole square windows, which may overlap.
struct PoolShape {
  std::int64_t n = 1, c = 1, h = 1, w = 1, window = 2, stride = 2;

  std::int64_t p() const { return (h - window) / stride + 1; }
  std::int64_t q() const { return (w - window) / stride + 1; }
};

// y = x * w, plus a bias for each output column or filter if there is one, then ReLU if asked.
template <typename Shape>
struct Forward {
  Shape shape;
  TensorId x = no_tensor, w = no_tensor, bias = no_tensor, y = no_tensor;
  bool relu = false;
};

// dx from dy and w. A mask is shaped like dx, and dx is 0 wherever mask <= 0: that is ReLU's gradient.
template <typename Shape>
struct InputGradient {
  Shape shape;
  TensorId dy = no_tensor, w = no_tensor, mask = no_tensor, dx = no_tensor;
};

// dw from x and dy, and dbias (if there is one) as dy summed for each output column or filter.
// With a step size the op is also the SGD update: dw and dbias are then the parameters themselves, and
// each becomes itself + step_size * gradient. No earlier op may see the new values.
template <typename Shape>
struct WeightGradient {
  Shape shape;
  TensorId x = no_tensor, dy = no_tensor, dw = no_tensor, dbias = no_tensor, step_size = no_tensor;
};

using Dense = Forward<DenseShape>;
using DenseInputGradient = InputGradient<DenseShape>;
using DenseWeightGradient = WeightGradient<DenseShape>;
using Conv = Forward<ConvShape>;
using ConvInputGradient = InputGradient<ConvShape>;
using ConvWeightGradient = WeightGradient<ConvShape>;

struct MaxPool {
  PoolShape shape;
  TensorId x = no_tensor, y = no_tensor;
};

// Each dy goes to its window's largest x; among equals, to the first in row-major order.
// The MaxPool of the same x comes earlier in the program.
struct MaxPoolGradient {
  PoolShape shape;
  TensorId x = no_tensor, dy = no_tensor, dx = no_tensor;
};

// losses[batch] is each example's cross-entropy, and dlogits = softmax(logits) - one_hot(labels).
// Neither is divided by the batch: the step size is, which keeps gradients within fp16's range.
struct SoftmaxLoss {
  std::int64_t batch = 1, classes = 1;
  TensorId logits = no_tensor, labels = no_tensor, losses = no_tensor, dlogits = no_tensor;
};

using Op = std::variant<Dense, DenseInputGradient, DenseWeightGradient, Conv, ConvInputGradient,
                        ConvWeightGradient, MaxPool, MaxPoolGradient, SoftmaxLoss>;

struct Program {
  std::int64_t batch = 1;
  std::vector<Tensor> tensors;
  std::vector<Op> ops;

  const Tensor& tensor(TensorId id) const { return tensors.at(static_cast<std::size_t>(id)); }
  TensorId tensor_count() const { return static_cast<TensorId>(tensors.size()); }

  TensorId add(Tensor added) {
    tensors.push_back(std::move(added));
    return tensor_count() - 1;
  }

  std::int64_t bytes() const {
    std::int64_t total = 0;
    for (const Tensor& each : tensors) total += each.bytes();
    return total;
  }

  // If not, parameters change only by upload, and a backend may keep them packed.
  bool updates_parameters() const {
    for (const Tensor& each : tensors) {
      if (each.role == Role::step_size) return true;
    }
    return false;
  }
};

}  // namespace gpuworth
