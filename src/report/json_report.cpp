#include "report/json_report.hpp"

#include <set>

#include "report/layer_shares.hpp"
#include "report/race_json.hpp"
#include "report/sentences.hpp"
#include "results/json_output.hpp"

namespace gpuworth {
namespace {

JsonOutput contender_json(const Record& record) {
  return {{"backend", record.key.backend},
          {"device", record.key.device},
          {"threads", record.key.threads},
          {"precision", name_of(record.key.precision)}};
}

JsonOutput measured_json(const std::optional<Measured>& measured) {
  if (!measured) return nullptr;
  JsonOutput json = contender_json(*measured->record);
  json["median_seconds"] = measured->timing.median;
  json["quartile_seconds"] = {measured->timing.lower_quartile, measured->timing.upper_quartile};
  json["gflops"] = measured->gflops();
  json["samples_per_second"] = measured->samples_per_second();
  json["noisy"] = measured->timing.is_noisy();
  json["relative_error"] = or_null(measured->record->relative_error);
  return json;
}

JsonOutput comparison_json(const Comparison& comparison) {
  return {{"batch", comparison.batch},
          {"cpu", measured_json(comparison.cpu)},
          {"gpu", measured_json(comparison.gpu)},
          {"speed_up", comparison.winner ? JsonOutput(comparison.speed_up()) : JsonOutput()},
          {"winner", comparison.winner ? JsonOutput(name_of(*comparison.winner)) : JsonOutput()}};
}

JsonOutput failure_json(const Record& record) {
  JsonOutput json = contender_json(record);
  json["batch"] = record.key.batch;
  json["status"] = name_of(record.status);
  json["reason"] = record.reason;
  return json;
}

JsonOutput finding_json(const Study& study, const Finding& finding) {
  const bool has_gpu = finding.verdict != Verdict::no_gpu;
  JsonOutput json = {{"workload", study.workload},
                     {"phase", name_of(study.phase)},
                     {"precision", name_of(finding.precision)},
                     {"mode", name_of(finding.mode)},
                     {"device", has_gpu ? JsonOutput(finding.device) : JsonOutput()},
                     {"device_name", has_gpu ? JsonOutput(finding.device_name) : JsonOutput()},
                     {"verdict", name_of(finding.verdict)},
                     {"from_batch", or_null(finding.from_batch)},
                     {"sentence", verdict_sentence(finding)},
                     {"failed", JsonOutput::array()},
                     {"batches", JsonOutput::array()}};
  for (const Record* record : finding.failed) json["failed"].push_back(failure_json(*record));
  for (const Comparison& comparison : finding.comparisons)
    json["batches"].push_back(comparison_json(comparison));
  return json;
}

JsonOutput gain_json(const Study& study, const PrecisionGain& gain) {
  return {{"workload", study.workload},
          {"phase", name_of(study.phase)},
          {"batch", gain.reduced.record->key.batch},
          {"gain", gain.gain()},
          {"reduced", measured_json(gain.reduced)},
          {"fp32", measured_json(gain.fp32)}};
}

}  // namespace

std::string json_report(const Results& results, const std::vector<Study>& studies) {
  JsonOutput findings = JsonOutput::array(), gains = JsonOutput::array();
  std::set<std::string> caveats(results.notices.begin(), results.notices.end());
  for (const Study& study : studies) {
    for (const Finding& finding : study.findings) findings.push_back(finding_json(study, finding));
    for (const PrecisionGain& gain : study.precision_gains) gains.push_back(gain_json(study, gain));
    for (std::string& line : caveat_sentences(study, results)) caveats.insert(std::move(line));
  }
  JsonOutput json = {
      {"findings", std::move(findings)}, {"precision_gains", std::move(gains)}, {"caveats", caveats}};
  if (!results.no_gpu_reason.empty()) json["no_gpu_reason"] = results.no_gpu_reason;
  for (const Study& study : studies) add_layers_json(json, study);
  add_races_json(json, results);
  return json_text(json);
}

}  // namespace gpuworth
