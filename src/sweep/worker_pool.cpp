#include "sweep/worker_pool.hpp"

#include <algorithm>

#include "platform/host.hpp"

namespace gpuworth {
namespace {

bool take_status(Record& record, const Reply& reply) {
  record.status = reply.status;
  record.reason = without_home_folder(reply.reason);
  if (reply.status != Status::ok) record.seconds.clear();
  return reply.status == Status::ok;
}

}  // namespace

WorkerPool::WorkerPool(const std::vector<Target>& targets, const SweepSettings& settings,
                       const WorkerClient::WaitHook& on_wait)
    : targets_(targets), settings_(settings) {
  workers_.reserve(targets.size());
  for (const Target& target : targets) workers_.emplace_back(target.route.module_file_name, on_wait);
}

std::size_t WorkerPool::index_of(const Case& key) const {
  const auto target = std::ranges::find_if(targets_, [&](const Target& each) { return each.runs(key); });
  return static_cast<std::size_t>(target - targets_.begin());
}

Request WorkerPool::request_for(Request::Action action, const Case& key) const {
  const Target& target = targets_.at(index_of(key));
  return {.action = action,
          .key = key,
          .device_index = target.route.device_index,
          .memory_limit_bytes = settings_.memory_limit_bytes.value_or(0),
          .min_time_seconds = settings_.min_time_seconds,
          .processors = target.cores.processors};
}

bool WorkerPool::open(Record& record, Coverage coverage, TimeAllowance& allowance) {
  Request request = request_for(Request::Action::open, record.key);
  request.coverage = coverage;
  const Reply reply = workers_.at(index_of(record.key)).ask(request, allowance);
  if (reply.relative_error >= 0) record.relative_error = reply.relative_error;
  record.needed_bytes = reply.needed_bytes;
  record.budget_bytes = reply.budget_bytes;
  record.load_seconds = reply.load_seconds;
  record.setup_seconds = reply.setup_seconds;
  record.first_step_seconds = reply.first_step_seconds;
  record.verify_seconds = reply.verify_seconds;
  record.choices = reply.notes.choices;
  record.caveats = reply.notes.caveats;
  return take_status(record, reply);
}

bool WorkerPool::sample(Record& record, TimeAllowance& allowance) {
  WorkerClient& worker = workers_.at(index_of(record.key));
  if (!worker.is_open(record.key)) {
    TimeAllowance afresh(settings_.timeout_seconds);
    if (!open(record, Coverage::sampled, afresh)) return false;
  }
  const Request request = request_for(Request::Action::sample, record.key);
  const Reply reply = record.key.threads > 1 ? worker.ask(request, allowance)
                                             : worker.ask_on(round_processor_, request, allowance);
  record.conditions.add(reply.conditions, record.seconds.size());
  record.seconds.push_back(reply.step_seconds);
  record.steps_per_sample = reply.steps;
  return take_status(record, reply);
}

Reply WorkerPool::measure_ceiling(const Case& on, Ceiling ceiling) {
  Request request = request_for(Request::Action::ceiling, on);
  request.ceiling = ceiling;
  request.min_time_seconds = std::min(request.min_time_seconds, 0.05);  // all of them take a few seconds
  TimeAllowance allowance(settings_.timeout_seconds);
  return workers_.at(index_of(on)).ask(request, allowance);
}

double WorkerPool::busy_seconds() const {
  double seconds = 0;
  for (const WorkerClient& worker : workers_) seconds += worker.busy_seconds();
  return seconds;
}

void WorkerPool::close_cases() {
  for (WorkerClient& worker : workers_) worker.close_cases();
}

}  // namespace gpuworth
