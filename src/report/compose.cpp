#include "report/compose.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "report/layer_shares.hpp"
#include "report/sentences.hpp"
#include "report/tables.hpp"
#include "report/training_blocks.hpp"
#include "results/labels.hpp"

namespace gpuworth {
namespace {

void add_line(Paragraph& paragraph, std::string text, Tone tone = Tone::plain) {
  if (!text.empty()) paragraph.lines.push_back({std::move(text), tone});
}

std::string title_of(const Study& study, const Finding& finding) {
  const std::string title =
      fmt::format("{}, {}", workload_label(study.workload, study.phase), name_of(finding.precision));
  return finding.device.empty() ? title : title + ", on " + finding.device;
}

void add_study(Document& document, const Study& study) {
  const std::vector<GpuFindings> gpus = gpu_findings(study);
  if (gpus.empty()) {
    document.emplace_back(Heading{title_of(study, study.findings.front())});
    if (!study.measured.empty()) document.emplace_back(cpu_table(study));
  }
  for (const GpuFindings& gpu : gpus) {
    document.emplace_back(Heading{title_of(study, gpu.any())});
    Paragraph sides;
    add_line(sides, side_sentence(gpu.any(), Kind::cpu));
    add_line(sides, side_sentence(gpu.any(), Kind::gpu));
    if (sides.lines.empty()) continue;
    document.emplace_back(sides);
    document.emplace_back(comparison_table(study, gpu));
  }
  if (!gpus.empty() && !study.measured.empty()) document.emplace_back(backend_table(study));
  if (!study.precision_gains.empty()) document.emplace_back(precision_table(study));
  add_layer_tables(document, study);
  Paragraph unmeasured;
  for (const std::string& line : unmeasured_sentences(study)) add_line(unmeasured, line, Tone::bad);
  document.emplace_back(unmeasured);
}

Paragraph legend(const Document& document) {
  std::set<char> marks;
  for (const Block& block : document) {
    if (!std::holds_alternative<Table>(block)) continue;
    for (const auto& row : std::get<Table>(block).rows) {
      for (const Cell& cell : row) marks.insert(cell.mark);
    }
  }
  Paragraph lines;
  if (marks.empty()) return lines;
  add_line(lines,
           "Figures are medians. A column such as onednn/2 is the GFLOPS of that backend on 2 threads.",
           Tone::aside);
  if (marks.contains(noisy_mark)) {
    add_line(lines, "~ noisy: the middle half of the samples spans more than 10% of the median", Tone::aside);
  }
  if (marks.contains(too_close_mark)) {
    add_line(lines, "= too close to call: within 1.1x, or the two sides' samples overlap", Tone::aside);
  }
  return lines;
}

Paragraph verdict_of(const Study& study, const GpuFindings& gpu) {
  Paragraph lines;
  add_line(lines, fmt::format("{} ({})", title_of(study, gpu.any()), gpu.any().device_name), Tone::aside);
  std::set<std::string> failures;
  for (const Finding* finding : {gpu.round_trip, gpu.resident}) {
    if (finding == nullptr) continue;
    add_line(lines, verdict_sentence(*finding), finding->from_batch ? Tone::good : Tone::plain);
    failures.insert(failures_sentence(*finding));
  }
  for (const std::string& line : failures) add_line(lines, line, Tone::bad);
  return lines;
}

void add_verdicts(Document& document, const Results& results, const std::vector<Study>& studies) {
  document.emplace_back(Heading{"Verdict"});
  Paragraph notes;
  if (studies.empty() && results.trainings.empty()) add_line(notes, "The file has no records.");
  if (studies.empty()) add_line(notes, results.no_gpu_reason);
  if (!studies.empty() && studies.front().findings.front().verdict == Verdict::no_gpu) {
    const auto cpu = std::ranges::find(results.records, Kind::cpu, &Record::kind);
    add_line(notes, "CPU: " + cpu->device_name);
    add_line(notes, verdict_sentence(studies.front().findings.front()));
    add_line(notes, results.no_gpu_reason);
  }
  std::set<std::string> caveats;
  for (const Study& study : studies) {
    for (const GpuFindings& gpu : gpu_findings(study)) document.emplace_back(verdict_of(study, gpu));
    for (std::string& line : caveat_sentences(study, results)) caveats.insert(std::move(line));
  }
  for (const std::string& line : caveats) add_line(notes, line, Tone::bad);
  for (const std::string& line : results.notices) add_line(notes, line, Tone::bad);
  document.emplace_back(notes);
  for (const Race& race : races_of(results)) document.emplace_back(race_verdict(race));
}

}  // namespace

Document compose_report(const Results& results, const std::vector<Study>& studies) {
  Document document;
  for (const Study& study : studies) add_study(document, study);
  document.emplace_back(legend(document));
  for (const Race& race : races_of(results)) add_race(document, race);
  add_verdicts(document, results, studies);
  return document;
}

}  // namespace gpuworth
