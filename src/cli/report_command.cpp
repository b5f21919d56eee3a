// gpuworth report: a saved run in any format.
#include "cli/commands.hpp"
#include "gpuworth/errors.hpp"
#include "platform/files.hpp"
#include "platform/terminal.hpp"
#include "report/report.hpp"
#include "results/results_file.hpp"
#include "text/parse.hpp"

namespace gpuworth {

int report_command(const ReportOptions& options) {
  const auto format = parse_term<Format>(options.format, "format");
  if (options.out && options.out->empty()) throw BadInput("-o needs a file name");
  std::error_code absent;
  if (options.out && std::filesystem::equivalent(options.file, *options.out, absent)) {
    throw BadInput("-o names the results file itself, which the report would destroy");
  }
  const Results results = read_results(options.file);
  if (options.out) {
    replace_file(*options.out, render_report(results, format, false));
  } else {
    write_stdout(render_report(results, format, wants_colour(Stream::out)));
  }
  return exit_done;
}

}  // namespace gpuworth
