#include "report/report.hpp"

#include "report/compose.hpp"
#include "report/json_report.hpp"

namespace gpuworth {

std::string render_report(const Results& results, Format format, bool in_colour) {
  const std::vector<Study> studies = analyse(results);
  if (format == Format::json) return json_report(results, studies);
  return render_text(compose_report(results, studies), in_colour);
}

}  // namespace gpuworth
