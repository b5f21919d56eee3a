// The lines and cells of a text table, however a spreadsheet saved them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/data_file.hpp"

namespace gpuworth {

// Reads UTF-8 or UTF-16, with or without a byte-order mark, and any of the three line endings.
class LineReader {
 public:
  explicit LineReader(DataFile& file);

  // Nothing at the end. The text lasts until the next call.
  std::optional<std::string_view> next();
  std::int64_t line_number() const { return line_number_; }

 private:
  void append(const std::string& piece);

  enum class Encoding { bytes, utf16_little, utf16_big };
  DataFile& file_;
  Encoding encoding_ = Encoding::bytes;
  std::string text_;
  std::size_t start_ = 0;
  bool follows_return_ = false;
  std::int64_t line_number_ = 0;
};

// Without their quotes and padding, and without the empty cells that end a line. A blank as the separator
// stands for any run of blanks.
void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells);

// "7", "7.0", "7,0" or "7e+00". Nothing for anything else.
std::optional<double> cell_number(std::string_view cell);

}  // namespace gpuworth
