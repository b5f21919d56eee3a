// Draws a document for a terminal or a plain file.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "report/document.hpp"
#include "text/display.hpp"

namespace gpuworth {
namespace {

class TextRenderer {
 public:
  explicit TextRenderer(bool in_colour) : in_colour_(in_colour) {}

  std::string operator()(const Heading& heading) const { return styled(wrapped(heading.text, 2), "1"); }

  std::string operator()(const Paragraph& paragraph) const {
    std::string text;
    for (const Paragraph::Line& line : paragraph.lines) text += toned(wrapped(line.text, 2), line.tone);
    return text;
  }

  std::string operator()(const Table& table) const {
    // Each cell has one blank before it, and its mark or a blank after it.
    std::vector<std::size_t> widths;
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      std::size_t width = columns_of(fitted(table.columns[i].title));
      for (const auto& row : table.rows) width = std::max(width, columns_of(fitted(row[i].text)));
      widths.push_back(width);
    }
    std::string text = wrapped(table.caption, 2);
    for (std::size_t next = 1; next < widths.size();) {
      if (next > 1) text += '\n';
      std::vector<std::size_t> shown = {0};
      for (std::size_t used = widths[0] + 2;
           next < widths.size() && (used += widths[next] + 2) <= line_columns;) {
        shown.push_back(next++);
      }
      text += draw_columns(table, widths, shown);
    }
    return text;
  }

 private:
  // Any two cells fit on a line.
  static std::string fitted(const std::string& text) { return shortened(text, line_columns / 2 - 2); }

  std::string draw_columns(const Table& table, const std::vector<std::size_t>& widths,
                           const std::vector<std::size_t>& shown) const {
    const auto draw_row = [&](const std::vector<Cell>& cells) {
      std::string line;
      for (const std::size_t i : shown) {
        const std::string text = fitted(cells[i].text), blanks(widths[i] - columns_of(text), ' ');
        const std::string figure = toned(text, cells[i].tone) + cells[i].mark;
        line += " " + (table.columns[i].is_text ? figure + blanks : blanks + figure);
      }
      return line.erase(line.find_last_not_of(' ') + 1) + "\n";
    };
    std::vector<Cell> titles;
    titles.reserve(table.columns.size());
    for (const Table::Column& column : table.columns) titles.push_back({column.title});
    std::string text = draw_row(titles);
    for (const auto& row : table.rows) text += draw_row(row);
    return text;
  }

  std::string styled(const std::string& text, std::string_view code) const {
    if (!in_colour_ || code.empty() || text.empty()) return text;
    const std::size_t end = text.find_last_not_of('\n') + 1;
    return fmt::format("\x1b[{}m{}\x1b[0m{}", code, text.substr(0, end), text.substr(end));
  }

  std::string toned(const std::string& text, Tone tone) const {
    constexpr std::array<std::string_view, 4> codes = {"", "32", "33", "2"};
    return styled(text, codes.at(static_cast<std::size_t>(tone)));
  }

  bool in_colour_;
};

}  // namespace

std::string render_text(const Document& document, bool in_colour) {
  std::string text;
  bool follows_heading = true;
  for (const Block& block : document) {
    const std::string drawn = std::visit(TextRenderer(in_colour), block);
    if (drawn.empty()) continue;
    const bool stays_close = follows_heading && !std::holds_alternative<Table>(block);
    text += (text.empty() || stays_close ? "" : "\n") + drawn;
    follows_heading = std::holds_alternative<Heading>(block);
  }
  return text;
}

}  // namespace gpuworth
