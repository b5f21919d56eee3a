// gpuworth run: sweep, save, and print the report.
#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "cli/commands.hpp"
#include "cli/results_saver.hpp"
#include "doctor/doctor.hpp"
#include "platform/files.hpp"
#include "platform/host.hpp"
#include "platform/signals.hpp"
#include "platform/terminal.hpp"
#include "report/report.hpp"
#include "results/results_file.hpp"
#include "sweep/progress.hpp"
#include "sweep/sweep.hpp"
#include "text/display.hpp"

namespace gpuworth {
namespace {

Results starting_results(const RunOptions& options) {
  if (options.out && options.out->empty()) throw BadInput("--out needs a file name");
  if (options.resume && !options.out) throw BadInput("--resume needs --out FILE, the results to complete");
  Results results = options.resume ? read_results(*options.out) : Results{.started = utc_now()};
  results.settings = with_options(results.settings, options.sweep);
  return results;
}

// Records from two machines under one id would make a verdict about neither.
void check_same_devices(const Results& saved, const Selection& selection) {
  for (const Record& record : saved.records) {
    for (const Target& target : selection.targets) {
      if (target.runs(record.key) && target.route.device.name != record.device_name) {
        throw BadInput(fmt::format("cannot resume: {} was {} in that run, and is {} now", record.key.device,
                                   in_quotes(record.device_name), in_quotes(target.route.device.name)));
      }
    }
  }
}

std::string reason_for_no_gpu(const Selection& selection, const SweepSettings& settings) {
  if (selection.has_gpu()) return "";
  if (!wants_gpu(settings) || selection.hardware.has_gpu())
    return "--device or --backend left every GPU out.";
  return without_home_folder(explain_missing_gpu(selection.hardware.gpu_problems()));
}

bool has_status(const Results& results, bool (*matches)(Status)) {
  return std::ranges::any_of(results.records, matches, &Record::status);
}

}  // namespace

int run_command(const RunOptions& options) {
  Results results = starting_results(options);
  const std::vector<Shape> shapes = shapes_of(results.settings);
  const Selection selection = select_targets(results.settings);
  check_same_devices(results, selection);
  results.no_gpu_reason = reason_for_no_gpu(selection, results.settings);
  for (const std::string& message : selection.missing) tell("gpuworth: " + message);
  if (selection.targets.empty()) {
    if (wants_gpu(results.settings)) tell(results.no_gpu_reason);
    if (selection.missing.empty()) tell("gpuworth: no backend can run here; 'gpuworth list' says why");
    return exit_fault;
  }
  describe_run(selection, results);
  const std::vector<SweepStep> steps = plan_sweep(shapes, selection.targets, results);
  ResultsSaver saver(options.out, results);
  if (!selection.has_gpu() && wants_gpu(results.settings)) tell(results.no_gpu_reason);

  bool was_interrupted = false;
  std::optional<std::string> error;
  try {
    try {
      run_sweep(steps, selection.targets, results, [&] { saver.save_progress(); });
    } catch (const Interrupted&) {
      was_interrupted = true;
    }
    saver.save();
  } catch (const std::system_error& failure) {
    error = failure.what();  // what was measured is still worth showing
  }
  write_stdout(render_report(results, Format::text, wants_colour(Stream::out)));
  if (error) throw std::runtime_error(*error);

  tell("Saved " + saver.path().string());
  if (was_interrupted) {
    tell(fmt::format("Interrupted. To finish: gpuworth run --resume --out {}", saver.path().string()));
    return exit_interrupted;
  }
  if (has_status(results, [](Status status) { return status == Status::not_run; })) {
    tell("Some cases in the file were not run: they are outside these options, or their device is missing.");
  }
  return has_status(results, is_fault) || !selection.missing.empty() ? exit_fault : exit_done;
}

}  // namespace gpuworth
