// A whole sweep: every shape on every target, saved as it goes.
#pragma once

#include <functional>
#include <vector>

#include "gpuworth/results.hpp"
#include "sweep/targets.hpp"

namespace gpuworth {

// Describes this machine, build and selection in `results`, whose settings are already there.
void describe_run(const Selection& selection, Results& results);

// The records of one shape that are still to be measured, by their places in Results::records.
struct SweepStep {
  Shape shape;
  std::vector<std::size_t> records;
};

// Adds a not_run record for each case that `results` lacks.
std::vector<SweepStep> plan_sweep(const std::vector<Shape>& shapes, const std::vector<Target>& targets,
                                  Results& results);

// A step's records change together, and then `on_finished_step` is called. Throws Interrupted.
void run_sweep(const std::vector<SweepStep>& steps, const std::vector<Target>& targets, Results& results,
               const std::function<void()>& on_finished_step);

}  // namespace gpuworth
