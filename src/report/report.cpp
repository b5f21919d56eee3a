#include "report/report.hpp"

#include "report/compose.hpp"
#include "report/exports.hpp"
#include "report/json_report.hpp"

namespace gpuworth {

std::string render_report(const Results& results, Format format, bool in_colour) {
  const std::vector<Study> studies = analyse(results);
  if (format == Format::json) return json_report(results, studies);
  if (format == Format::csv) return csv_report(results, studies);
  if (format == Format::gbench) return gbench_report(results, studies);
  const Layout layout = format == Format::text ? Layout::terminal : Layout::page;
  return render_document("Is this GPU worth it?", compose_report(results, studies, layout), format,
                         in_colour);
}

std::string render_document(const std::string& title, const Document& document, Format format,
                            bool in_colour) {
  if (format == Format::html) return render_html(title, document);
  return format == Format::markdown ? render_markdown(title, document) : render_text(document, in_colour);
}

}  // namespace gpuworth
