// The part of a report that is about real training.
#pragma once

#include "analysis/race.hpp"
#include "report/document.hpp"

namespace gpuworth {

// A heading, what was trained, a row for each training, and what went wrong.
void add_race(Document& document, const Race& race);

// Who reached the target first.
Paragraph race_verdict(const Race& race);

}  // namespace gpuworth
