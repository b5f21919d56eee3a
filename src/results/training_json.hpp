// One item of a results file's "trainings", both ways.
#pragma once

#include "gpuworth/results.hpp"
#include "results/json_input.hpp"
#include "results/json_output.hpp"

namespace gpuworth {

JsonOutput training_json(const Training& training);
// Throws BadInput.
Training read_training(const JsonValue& json);

}  // namespace gpuworth
