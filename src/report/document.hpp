// A report before it has a format: headings, paragraphs and tables of plain, unescaped text.
#pragma once

#include <string>
#include <variant>
#include <vector>

namespace gpuworth {

enum class Tone { plain, good, bad, aside };

struct Heading {
  std::string text;
};

// Lines that belong together.
struct Paragraph {
  struct Line {
    std::string text;
    Tone tone = Tone::plain;
  };
  std::vector<Line> lines;
};

struct Cell {
  std::string text;
  Tone tone = Tone::plain;
  char mark = ' ';  // a footnote sign after the figure
};

struct Table {
  struct Column {
    std::string title;
    bool is_text = false;  // and so aligned left
  };
  std::string caption;
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
};

using Block = std::variant<Heading, Paragraph, Table>;
using Document = std::vector<Block>;

// At most line_columns wide: a wider table goes on below, with its first column again.
std::string render_text(const Document& document, bool in_colour);

}  // namespace gpuworth
