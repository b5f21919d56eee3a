#include "verify/conformance.hpp"

namespace gpuworth {

const std::vector<ConformanceCase>& conformance_cases() {
  static const std::vector<ConformanceCase> cases = {
      // One value, a row, a column and an outer product.
      {"matmul:k=1,n=1", 1},
      {"matmul:k=131,n=67", 1},
      {"matmul:k=37,n=1", 19},
      {"matmul:k=1,n=23", 29},
      // Primes in every transposition, thin and not.
      {"matmul:k=31,n=43", 7},
      {"matmul:k=31,n=43,ta=1", 7},
      {"matmul:k=31,n=43,tb=1", 7},
      {"matmul:k=31,n=43,ta=1,tb=1", 7},
      {"matmul:k=53,n=71", 131},
      {"matmul:k=53,n=71,ta=1", 37},
      {"matmul:k=53,n=71,tb=1", 37},
      {"matmul:k=53,n=71,ta=1,tb=1", 37},
      // Sizes that suit vector loads, a long sum, and constant weights, which a backend may pack.
      {"matmul:k=batch,n=batch", 64},
      {"matmul:k=4099,n=5", 3},
      {"matmul:k=96,n=136", 20, Phase::forward},
      {"matmul:k=61,n=47,ta=1,tb=1", 1, Phase::forward},

      {"conv:c=1,h=1,w=1,k=1,r=1,s=1,pad=0,stride=1", 1},
      {"conv:c=3,h=11,w=13,k=5,r=3,s=3,pad=1,stride=1", 1},
      {"conv:c=16,h=6,w=6,k=32,r=3,s=3,pad=1,stride=1", 4},
      {"conv:c=8,h=7,w=7,k=8,r=5,s=5,pad=2,stride=1", 2},
      {"conv:c=19,h=5,w=7,k=17,r=3,s=3,pad=0,stride=1", 3, Phase::forward},
      // Oblong filters, and one as large as the image.
      {"conv:c=2,h=9,w=17,k=7,r=2,s=5,pad=1,stride=1", 3},
      {"conv:c=1,h=19,w=8,k=3,r=7,s=1,pad=0,stride=2", 5},
      {"conv:c=5,h=4,w=3,k=2,r=4,s=3,pad=0,stride=1", 7},
      // Strides that leave the last pixels over, and that skip pixels altogether.
      {"conv:c=3,h=12,w=10,k=4,r=3,s=3,pad=0,stride=2", 2},
      {"conv:c=17,h=7,w=8,k=19,r=1,s=1,pad=0,stride=2", 3},
      {"conv:c=2,h=11,w=11,k=3,r=2,s=2,pad=1,stride=3", 2},
      // Padding wider than the filter, and a filter wider than the image.
      {"conv:c=3,h=5,w=4,k=5,r=2,s=3,pad=4,stride=1", 2},
      {"conv:c=2,h=3,w=5,k=3,r=1,s=1,pad=3,stride=2", 3},
      {"conv:c=2,h=2,w=3,k=3,r=5,s=5,pad=2,stride=1", 2},

      {"mlp:5-3", 1},
      {"mlp:37-29-13-10", 1},
      {"mlp:37-29-13-10", 17},
      {"mlp:64-32-10", 67},
      {"mlp:11-7-301", 3},
      {"mlp:37-29-13-10", 5, Phase::forward},
      {"net:1x12x12-conv4k5p2-pool2-conv16k3p1-pool2-dense13-dense10", 3},
      {"net:1x12x12-conv4k5p2-pool2-conv16k3p1-pool2-dense13-dense10", 2, Phase::forward},
      // Overlapping windows, a strided layer feeding a dense one, and pooling before any weights.
      {"net:3x11x9-conv5k3p1-pool3s2-conv7k2s2-dense4", 5},
      {"net:2x9x9-pool2-conv3k3p3-conv17k1-pool2-pool2-dense3", 1},
      {"net:2x5x5-conv3k5-dense6-conv4k1p1-dense2", 2},
  };
  return cases;
}

}  // namespace gpuworth
