// The disposable process that loads one backend. Nothing else ever loads a driver.
#pragma once

#include <string>

namespace gpuworth {

// Answers the parent's requests until it goes away.
int run_worker(const std::string& module_file_name);

}  // namespace gpuworth
