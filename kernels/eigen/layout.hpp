// How the eigen backend stores each tensor: images with their channels last, and some weights in panels.
#pragma once

#include <optional>
#include <vector>

#include "kernels/eigen/panels.hpp"

namespace gpuworth::eigen {

// A tensor that is [outer, channels, pixels, inner] outside is [outer, pixels, channels, inner] in here.
// With `panels`, each run of `inner` values is then one of their rows.
struct Layout {
  Index outer = 1, channels = 1, pixels = 1, inner = 1;
  std::optional<Panels> panels{};

  Index bytes() const {
    return (panels ? panels->count() * panels->values_each() : outer * channels * pixels * inner) *
           Index{sizeof(float)};
  }

  // Calls copy(outside index, inside index, count) for runs that cover the tensor.
  template <typename Copy>
  void for_each_run(const Copy& copy) const {
    for (Index i = 0; i < outer; ++i) {
      for (Index pixel = 0; pixel < pixels; ++pixel) {
        for (Index channel = 0; channel < channels; ++channel) {
          copy_row(((i * channels + channel) * pixels + pixel) * inner,
                   (i * pixels + pixel) * channels + channel, copy);
        }
      }
    }
  }

 private:
  template <typename Copy>
  void copy_row(Index outside, Index row, const Copy& copy) const {
    if (!panels) return copy(outside, row * inner, inner);
    for (Index column = 0; column < inner; column += panel_width) {
      copy(outside + column, panels->index_of(row, column), std::min<Index>(panel_width, inner - column));
    }
  }
};

inline std::vector<Layout> layouts_of(const Program& program) {
  std::vector<Layout> layouts;
  for (const Tensor& tensor : program.tensors) {
    const auto& shape = tensor.shape;
    layouts.push_back(shape.size() == 4 ? Layout{shape[0], shape[1], shape[2] * shape[3], 1}
                                        : Layout{.inner = tensor.elements()});
  }
  // A dense layer on images gets its weights' rows in the images' order, so nothing moves in a step.
  const auto lay_out_weights = [&](const DenseShape& shape, TensorId x, TensorId w) {
    layouts[w] = program.tensor(x).shape.size() == 4
                     ? Layout{1, layouts[x].channels, layouts[x].pixels, shape.n}
                     : Layout{.outer = shape.k, .inner = shape.n};
    if (suits_panels(shape)) layouts[w].panels = Panels{shape.k, shape.n};
  };
  for (const Op& op : program.ops) {
    if (const auto* dense = std::get_if<Dense>(&op)) lay_out_weights(dense->shape, dense->x, dense->w);
    if (const auto* gradient = std::get_if<DenseWeightGradient>(&op)) {
      lay_out_weights(gradient->shape, gradient->x, gradient->dw);
    }
  }
  return layouts;
}

}  // namespace gpuworth::eigen
