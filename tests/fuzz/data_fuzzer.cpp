// libFuzzer's way into the data readers. An input is up to four files with "@@@@" between them.
#include <unistd.h>

#include <array>

#include "data/png_folders.hpp"
#include "tests/fuzz/properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace gpuworth;
  constexpr std::array file_names = {"train-a", "train-b", "test-a", "test-b"};
  constexpr std::array image_names = {"0/a.png", "1/a.png", "1/b.png", "x/a.png"};
  constexpr std::string_view divider = "@@@@";
  const auto folder = std::filesystem::temp_directory_path() / ("gpuworth-fuzz-" + std::to_string(getpid()));
  std::string_view rest(bytes, size);
  for (const char* name : rest.starts_with(png_signature) ? image_names : file_names) {
    const std::size_t end = rest.find(divider);
    write_bytes(folder / name, rest.substr(0, end));
    if (end == std::string_view::npos) break;
    rest.remove_prefix(end + divider.size());
  }
  check_data_path(folder, 1 << 20);
  std::filesystem::remove_all(folder);
  return 0;
}
