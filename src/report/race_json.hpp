// The findings of real training, for a script.
#pragma once

#include "gpuworth/results.hpp"
#include "results/json_output.hpp"

namespace gpuworth {

// Adds "trainings" and "first_to_target" to a report, if there are trainings.
void add_races_json(JsonOutput& report, const Results& results);

}  // namespace gpuworth
