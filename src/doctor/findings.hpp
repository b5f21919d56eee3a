// What the diagnosis says, and the list that collects it.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace gpuworth::doctor {

enum class Severity { ok, info, warning, error };
// The links of the chain, in the order in which they are checked.
enum class Step {
  card,
  kernel,
  driver,
  visibility,
  memory,
  toolkit,
  cublas,
  cudnn,
  opencl,
  backends,
  trial,
  python
};

constexpr auto names_of(Severity) {
  return std::to_array<std::string_view>({"ok", "info", "warning", "error"});
}
constexpr auto names_of(Step) {
  return std::to_array<std::string_view>({"card", "kernel", "driver", "visibility", "memory", "toolkit",
                                          "cublas", "cudnn", "opencl", "backends", "trial", "python"});
}

// Lines to paste into a shell, in order. Advice that is not a command starts with '#'.
using Fix = std::vector<std::string>;

struct Finding {
  Step step = Step::card;
  Severity severity = Severity::ok;
  std::string code;  // stable, and listed in docs/troubleshooting.md
  std::string message;
  Fix fix;
};

class Findings {
 public:
  void begin(Step step) { step_ = step; }

  // The text may come from anywhere: it is made printable here.
  void add(Severity severity, const char* code, const std::string& message, Fix fix = {});
  bool has(std::string_view code) const;
  bool has_error() const;
  const std::vector<Finding>& all() const { return findings_; }

 private:
  Step step_ = Step::card;
  std::vector<Finding> findings_;
};

// Quoted if it needs to be, so that a path in a fix is one word and runs nothing.
std::string shell_word(std::string_view text);
// Empty parts are left out.
std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");

}  // namespace gpuworth::doctor
