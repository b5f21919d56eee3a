#include "report/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "results/labels.hpp"
#include "text/display.hpp"

namespace gpuworth {
namespace {

// What to show at each batch for a side that has no figure there.
using Gaps = std::map<std::int64_t, Status>;

template <typename Belongs>
Gaps gaps_of(const Study& study, const Belongs& belongs) {
  Gaps gaps;
  for (const Record* record : study.unmeasured) {
    if (!belongs(*record)) continue;
    Status& shown = gaps.try_emplace(record->key.batch, record->status).first->second;
    if (shown == Status::unsupported) shown = record->status;  // any other status says more
  }
  return gaps;
}

Cell status_cell(Status status) { return {status_label(status), is_fault(status) ? Tone::bad : Tone::aside}; }

Cell gap_cell(const Gaps& gaps, std::int64_t batch) {
  const auto gap = gaps.find(batch);
  return gap == gaps.end() ? Cell{"-"} : status_cell(gap->second);
}

char mark_of(const Measured& measured) { return measured.timing.is_noisy() ? noisy_mark : ' '; }

void add_speed_cells(std::vector<Cell>& row, const std::optional<Measured>& measured, const Cell& gap) {
  if (!measured) {
    row.insert(row.end(), {gap, {}, {}});
    return;
  }
  row.push_back({format_seconds(measured->timing.median), Tone::plain, mark_of(*measured)});
  row.push_back({format_figure(measured->gflops())});
  row.push_back({format_figure(measured->samples_per_second())});
}

Cell speed_up_cell(const Comparison& comparison) {
  if (!comparison.winner) return {"-"};
  const std::string ratio = format_ratio(comparison.speed_up());
  if (comparison.winner == Winner::too_close) return {ratio, Tone::plain, too_close_mark};
  return {ratio, comparison.winner == Winner::gpu ? Tone::good : Tone::bad};
}

Comparison comparison_at(const Finding* finding, std::int64_t batch) {
  if (finding == nullptr) return {};
  const auto found = std::ranges::lower_bound(finding->comparisons, batch, {}, &Comparison::batch);
  return found != finding->comparisons.end() && found->batch == batch ? *found : Comparison{};
}

std::set<std::int64_t> batches_of(const Study& study) {
  std::set<std::int64_t> batches;
  for (const Measured& each : study.measured) batches.insert(each.record->key.batch);
  for (const Record* record : study.unmeasured) batches.insert(record->key.batch);
  return batches;
}

// "onednn/2", "gpu0 cublas", "gpu0 cublas fp16"
std::string column_title(const Record& record) {
  const Case& key = record.key;
  std::string title = record.kind == Kind::cpu && key.threads > 0
                          ? fmt::format("{}/{}", key.backend, key.threads)
                          : fmt::format("{} {}", key.device, key.backend);
  return key.precision == Precision::fp32 ? title : fmt::format("{} {}", title, name_of(key.precision));
}

// One column for each target that measured anything, to a table that has a row for each of batches_of().
void add_backend_columns(Table& table, const Study& study) {
  using ColumnKey = std::tuple<Kind, std::string, Precision, std::string, int>;
  const auto key_of = [](const Record& record) {
    return ColumnKey{record.kind, record.key.device, record.key.precision, record.key.backend,
                     record.key.threads};
  };
  struct Column {
    std::string title;
    std::map<std::int64_t, Cell> cells;
  };
  std::map<ColumnKey, Column> columns;
  for (const Measured& each : study.measured) {
    if (each.record->key.mode != Mode::resident) continue;
    Column& column = columns[key_of(*each.record)];
    column.title = column_title(*each.record);
    column.cells[each.record->key.batch] = {format_figure(each.gflops()), Tone::plain, mark_of(each)};
  }
  for (const Record* record : study.unmeasured) {
    const auto column = columns.find(key_of(*record));
    if (column == columns.end() || record->key.mode != Mode::resident) continue;
    column->second.cells.try_emplace(record->key.batch, status_cell(record->status));
  }
  const std::set<std::int64_t> batches = batches_of(study);
  for (auto& [key, column] : columns) {
    table.columns.push_back({column.title});
    auto row = table.rows.begin();
    for (const std::int64_t batch : batches) {
      (row++)->push_back(column.cells.try_emplace(batch, Cell{"-"}).first->second);
    }
  }
}

Gaps cpu_gaps(const Study& study) {
  return gaps_of(study, [](const Record& record) { return record.kind == Kind::cpu; });
}

}  // namespace

std::vector<GpuFindings> gpu_findings(const Study& study) {
  std::vector<GpuFindings> all;
  for (const Finding& finding : study.findings) {
    if (finding.verdict == Verdict::no_gpu) continue;
    if (all.empty() || all.back().any().device != finding.device ||
        all.back().any().precision != finding.precision) {
      all.emplace_back();
    }
    (finding.mode == Mode::resident ? all.back().resident : all.back().round_trip) = &finding;
  }
  return all;
}

Table comparison_table(const Study& study, const GpuFindings& gpu) {
  const auto gpu_gaps = [&](Mode mode) {
    return gaps_of(study, [&](const Record& record) {
      return record.key.device == gpu.any().device && record.key.precision == gpu.any().precision &&
             record.key.mode == mode;
    });
  };
  const Gaps on_cpu = cpu_gaps(study), resident = gpu_gaps(Mode::resident),
             copied = gpu_gaps(Mode::round_trip);
  Table table;
  table.columns = {{"batch"},  {"CPU step"},  {"GFLOPS"},   {"samples/s"},  {"GPU step"},
                   {"GFLOPS"}, {"samples/s"}, {"speed-up"}, {"with copies"}};
  for (const std::int64_t batch : batches_of(study)) {
    const Comparison plain = comparison_at(gpu.resident, batch),
                     with_copies = comparison_at(gpu.round_trip, batch);
    std::vector<Cell>& row = table.rows.emplace_back(1, Cell{std::to_string(batch)});
    add_speed_cells(row, plain.cpu ? plain.cpu : with_copies.cpu, gap_cell(on_cpu, batch));
    add_speed_cells(row, plain.gpu, gap_cell(resident, batch));
    row.push_back(speed_up_cell(plain));
    row.push_back(with_copies.gpu ? speed_up_cell(with_copies) : gap_cell(copied, batch));
    if (with_copies.winner && row.back().mark == ' ') row.back().mark = mark_of(*with_copies.gpu);
  }
  return table;
}

Table cpu_table(const Study& study) {
  const Gaps gaps = cpu_gaps(study);
  Table table;
  table.columns = {{"batch"}, {"CPU step"}, {"GFLOPS"}, {"samples/s"}, {"fastest", true}};
  for (const std::int64_t batch : batches_of(study)) {
    const std::optional<Measured> fastest = comparison_at(&study.findings.front(), batch).cpu;
    std::vector<Cell>& row = table.rows.emplace_back(1, Cell{std::to_string(batch)});
    add_speed_cells(row, fastest, gap_cell(gaps, batch));
    row.push_back({fastest ? column_title(*fastest->record) : ""});
  }
  add_backend_columns(table, study);
  return table;
}

Table backend_table(const Study& study) {
  Table table{fmt::format("GFLOPS of each backend on {}", workload_label(study.workload, study.phase)),
              {{"batch"}}};
  for (const std::int64_t batch : batches_of(study)) table.rows.emplace_back(1, Cell{std::to_string(batch)});
  add_backend_columns(table, study);
  return table;
}

Table precision_table(const Study& study) {
  const auto error_of = [](const Measured& measured) {
    const auto& error = measured.record->relative_error;
    return Cell{error ? fmt::format("{:.1e}", *error) : "-"};
  };
  Table table{"What less precision gains, and the error measured against fp64",
              {{"precision", true},
               {"backend", true},
               {"batch"},
               {"GFLOPS"},
               {"over fp32"},
               {"error"},
               {"fp32 error"}}};
  for (const PrecisionGain& each : study.precision_gains) {
    const Case& key = each.reduced.record->key;
    table.rows.push_back({{std::string(name_of(key.precision))},
                          {key.device + " " + key.backend},
                          {std::to_string(key.batch)},
                          {format_figure(each.reduced.gflops()), Tone::plain, mark_of(each.reduced)},
                          {format_ratio(each.gain())},
                          error_of(each.reduced),
                          error_of(each.fp32)});
  }
  return table;
}

}  // namespace gpuworth
