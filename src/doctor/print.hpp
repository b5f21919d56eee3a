// Findings for a person to read, and as JSON.
#pragma once

#include <string>

#include "doctor/findings.hpp"

namespace gpuworth::doctor {

std::string findings_as_text(const Findings& findings, const std::string& summary, bool has_colour);
std::string findings_as_json(const Findings& findings, const std::string& summary);

}  // namespace gpuworth::doctor
