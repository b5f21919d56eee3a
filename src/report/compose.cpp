#include "report/compose.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "report/charts.hpp"
#include "report/insights.hpp"
#include "report/layer_shares.hpp"
#include "report/machine.hpp"
#include "report/sentences.hpp"
#include "report/tables.hpp"
#include "report/training_blocks.hpp"

namespace gpuworth {
namespace {

// A browser would crawl with more.
constexpr std::size_t most_charted_studies = 100;

// Why the GPU does not win, at the largest end where it does not. This goes with the verdict.
std::string loss_sentence(const Finding& finding) {
  const auto end = std::find_if(finding.ends.rbegin(), finding.ends.rend(), [](const Comparison& each) {
    return each.winner && each.winner != Winner::gpu;
  });
  return end == finding.ends.rend() ? "" : why_sentence(*end);
}

Paragraph insights_of(const Finding& finding) {
  Paragraph paragraph;
  const std::string in_verdict = loss_sentence(finding);
  for (const std::string& line : finding_insights(finding)) {
    if (line != in_verdict) paragraph.add(line);
  }
  return paragraph;
}

void add_gpu_part(Document& document, const Study& study, const GpuFindings& gpu) {
  Paragraph sides;
  sides.add(side_sentence(gpu.any(), Kind::cpu), Tone::aside);
  sides.add(side_sentence(gpu.any(), Kind::gpu), Tone::aside);
  if (sides.lines.empty()) return;
  append(document, {sides, comparison_table(study, gpu)});
}

void add_study(Document& document, const Study& study, const Results& results, Layout layout,
               const std::vector<Chart>& charts) {
  const std::vector<GpuFindings> gpus = gpu_findings(study);
  append(document, {Heading{finding_title(study, study.findings.front())}, charts});
  Paragraph insights;
  if (gpus.empty()) {
    if (!study.measured.empty()) document.emplace_back(cpu_table(study));
    insights = insights_of(study.findings.front());
  }
  for (const GpuFindings& gpu : gpus) {
    if (&gpu != &gpus.front()) append(document, {insights, Heading{finding_title(study, gpu.any())}});
    add_gpu_part(document, study, gpu);
    insights = insights_of(gpu.strictest());
  }
  for (const std::string& line : study_insights(study, results.settings)) insights.add(line);
  document.emplace_back(std::move(insights));
  if (!gpus.empty() && !study.measured.empty())
    document.emplace_back(backend_table(study, layout == Layout::page));
  if (!study.precision_gains.empty()) document.emplace_back(precision_table(study));
  add_layer_tables(document, study);
  Paragraph unmeasured;
  for (const std::string& line : unmeasured_sentences(study)) unmeasured.add(line, Tone::bad);
  document.emplace_back(std::move(unmeasured));
}

Document details_of(const Results& results, const std::vector<Study>& studies, Layout layout) {
  Document document;
  const Ceilings ceilings(results);
  const std::size_t charted = layout == Layout::page ? most_charted_studies : 0;
  const std::vector<Race> races = races_of(results);
  for (std::size_t i = 0; i < races.size(); ++i) {
    Document race;
    add_race(race, races[i]);
    if (i < charted) race.emplace(race.begin() + 1, training_charts(races[i]));  // under its heading
    append(document, std::move(race));
  }
  for (std::size_t i = 0; i < studies.size(); ++i) {
    add_study(document, studies[i], results, layout,
              i < charted ? study_charts(studies[i], ceilings) : std::vector<Chart>());
  }
  return document;
}

Paragraph legend(const Results& results, const std::vector<Study>& studies, const Document& details) {
  Paragraph lines;
  if (std::ranges::all_of(studies, [](const Study& study) { return study.measured.empty(); })) return lines;
  lines.add("Figures are medians. A column such as onednn/2 is the GFLOPS of that backend on 2 threads.",
            Tone::aside);
  if (std::ranges::count(results.ceilings, Ceiling::fma, &MeasuredCeiling::ceiling) > 0) {
    lines.add(
        "Beside them is their share of the measured fp32 FMA peak. A fast convolution algorithm, "
        "skipping the padding, or a reduced precision may pass 100%.",
        Tone::aside);
  }
  for (const Paragraph::Line& line : mark_legend(details).lines) lines.lines.push_back(line);
  lines.add(missing_energy_sentence(results), Tone::aside);
  return lines;
}

Document machine_part(const Results& results, Layout layout) {
  Document document;
  if (layout == Layout::page) {
    Paragraph facts;
    for (const auto& [name, value] : machine_facts(results)) facts.add(fmt::format("{}: {}", name, value));
    if (!results.started.empty()) facts.add("started: " + results.started);
    document = {Heading{"Machine"}, facts};
  }
  if (!results.ceilings.empty()) document.emplace_back(ceilings_table(results));
  return document;
}

Paragraph verdict_of(const Study& study, const GpuFindings& gpu) {
  Paragraph lines;
  lines.add(fmt::format("{} ({})", finding_title(study, gpu.any()), gpu.any().device_name), Tone::aside);
  std::set<std::string> warnings;
  for (const Finding* finding : {gpu.round_trip, gpu.resident}) {
    if (finding == nullptr) continue;
    lines.add(verdict_sentence(*finding), finding->from_batch ? Tone::good : Tone::plain);
    if (finding == &gpu.strictest()) lines.add(loss_sentence(*finding));
    warnings.insert({failures_sentence(*finding), qualifier_sentence(*finding)});
  }
  for (const std::string& line : warnings) lines.add(line, Tone::bad);
  return lines;
}

Document verdict_part(const Results& results, const std::vector<Study>& studies, Layout layout) {
  Document document = {Heading{"Verdict"}};
  Paragraph notes;
  if (studies.empty() && results.trainings.empty()) notes.add("The file has no records.");
  if (studies.empty()) notes.add(results.no_gpu_reason);
  for (const Race& race : races_of(results)) document.emplace_back(race_verdict(race));
  const bool lacks_gpu = !studies.empty() && studies.front().findings.front().verdict == Verdict::no_gpu;
  if (lacks_gpu) {
    notes.add("CPU: " + results.records.front().device_name);
    notes.add(verdict_sentence(studies.front().findings.front()));
    notes.add(results.no_gpu_reason);
  }
  for (const Study& study : studies) {
    for (const GpuFindings& gpu : gpu_findings(study)) document.emplace_back(verdict_of(study, gpu));
  }
  for (const std::string& line : run_caveats(results, studies)) notes.add(line, Tone::bad);
  if (layout == Layout::page && studies.size() > most_charted_studies) {
    notes.add(fmt::format("In HTML, only the first {} workloads have charts.", most_charted_studies),
              Tone::aside);
  }
  document.emplace_back(std::move(notes));
  if (layout == Layout::page && lacks_gpu) {
    if (Table overview = overview_table(studies); !overview.rows.empty())
      document.emplace_back(std::move(overview));
  }
  return document;
}

}  // namespace

Document compose_report(const Results& results, const std::vector<Study>& studies, Layout layout) {
  Document details = details_of(results, studies, layout), verdict = verdict_part(results, studies, layout);
  Paragraph key = legend(results, studies, details);
  append(details, machine_part(results, layout));
  details.emplace_back(std::move(key));
  Document& document = layout == Layout::page ? verdict : details;
  append(document, std::move(layout == Layout::page ? details : verdict));
  return std::move(document);
}

}  // namespace gpuworth
