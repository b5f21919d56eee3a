#include "verify/seeded_data.hpp"

#include <limits>

namespace gpuworth {

std::vector<float> starting_values(const Program& program, TensorId id, float learning_rate) {
  const Tensor& tensor = program.tensor(id);
  if (tensor.role == Role::step_size) return {-learning_rate / static_cast<float>(program.batch)};
  std::vector<float> values(static_cast<std::size_t>(tensor.elements()),
                            std::numeric_limits<float>::quiet_NaN());
  if (tensor.is_computed()) return values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t bits = random_bits(static_cast<std::uint64_t>(id), i);
    // 31 random bits fill the whole mantissa: a backend that drops some must show an error.
    values[i] = tensor.role == Role::labels
                    ? static_cast<float>(bits % static_cast<std::uint64_t>(tensor.range))
                    : static_cast<float>(static_cast<std::int32_t>(bits >> 32U)) * 0x1p-31F * tensor.range;
  }
  return values;
}

}  // namespace gpuworth
