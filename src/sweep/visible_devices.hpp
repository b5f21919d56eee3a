// CUDA_VISIBLE_DEVICES as NVIDIA's driver reads it, for the places where we cannot ask that driver.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuworth {

// The cards that `value` selects, as indexes into `uuids` (32 hex digits each, or empty if unknown).
// The first entry that names no card ends the list, and a repeated card empties it.
std::vector<std::size_t> visible_cards(std::string_view value, const std::vector<std::string>& uuids);

// True if `value` hides every card on any machine, as "" and "-1" do.
bool names_no_card(std::string_view value);

}  // namespace gpuworth
