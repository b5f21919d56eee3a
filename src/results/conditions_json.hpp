// A record's conditions to and from the results file.
#pragma once

#include "gpuworth/conditions.hpp"
#include "results/json_input.hpp"
#include "results/json_output.hpp"

namespace gpuworth {

// Leaves out what is not known.
JsonOutput conditions_json(const Conditions& conditions);
// Throws BadInput.
Conditions read_conditions(const JsonValue& json);

}  // namespace gpuworth
