// Results in each format. Every format draws the same findings.
#pragma once

#include <array>
#include <string>

#include "gpuworth/results.hpp"

namespace gpuworth {

enum class Format { text, json };
constexpr auto names_of(Format) { return std::to_array<std::string_view>({"text", "json"}); }

std::string render_report(const Results& results, Format format, bool in_colour);

}  // namespace gpuworth
