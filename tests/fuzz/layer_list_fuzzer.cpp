// libFuzzer's way into the workload and layer-list parser.
#include "tests/fuzz/properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  gpuworth::check_workload_text({bytes, size});
  return 0;
}
