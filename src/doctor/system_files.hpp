// Looking at files that may be missing or forbidden. Nothing here throws for that: the answer is empty.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace gpuworth::doctor {

namespace fs = std::filesystem;

bool is_present(const fs::path& path);  // a link that leads nowhere is not
fs::path resolved(const fs::path& path);
std::vector<fs::path> entries_of(const fs::path& folder);  // sorted
std::string text_of(const fs::path& file);                 // without blanks at either end

// The first on PATH, or in the folders of system programs, which a user's PATH may lack.
fs::path find_program(const std::string& name);

bool contains(std::string_view text, std::string_view part);
// What follows the first `label`, up to the end of its line, trimmed.
std::string text_after(std::string_view text, std::string_view label);

}  // namespace gpuworth::doctor
