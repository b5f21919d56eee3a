// A study's findings in words.
#pragma once

#include <string>
#include <vector>

#include "analysis/analysis.hpp"

namespace gpuworth {

// "The GPU is worth it from batch 16, copies included: up to 3.6x the best CPU backend."
std::string verdict_sentence(const Finding& finding);

// "CPU: Core i7 (eigen, 1 thread at batch 1 to 2; onednn, 4 threads at batch 4 to 1024)"; empty with no
// record.
std::string side_sentence(const Finding& finding, Kind side);

// The contenders that failed, and so could not be compared; empty if none did.
std::string failures_sentence(const Finding& finding);

// One line for each target and cause.
std::vector<std::string> unmeasured_sentences(const Study& study);

// Reasons to doubt the study's figures.
std::vector<std::string> caveat_sentences(const Study& study, const Results& results);

}  // namespace gpuworth
