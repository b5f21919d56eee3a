// From the arguments to a command.
#pragma once

#include <string>
#include <vector>

namespace gpuworth {

// `arguments` leaves out the program's name. Returns the exit status, and throws as the commands do.
int run_command_line(std::vector<std::string> arguments);

}  // namespace gpuworth
