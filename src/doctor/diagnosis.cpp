#include "doctor/diagnosis.hpp"

#include "doctor/cards.hpp"

namespace gpuworth::doctor {

Findings diagnose(const Facts& facts) {
  // In the order of Step.
  constexpr std::array steps = {diagnose_cards,  diagnose_kernel,   diagnose_driver, diagnose_visibility,
                                diagnose_memory, diagnose_toolkit,  diagnose_cublas, diagnose_cudnn,
                                diagnose_opencl, diagnose_backends, diagnose_trials, diagnose_python};
  static_assert(steps.size() == names_of(Step{}).size());
  Findings findings;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    findings.begin(static_cast<Step>(i));
    steps[i](facts, findings);
  }
  return findings;
}

const Finding& cause_of_missing_gpu(const Facts& facts, const Findings& findings) {
  const bool has_nvidia = !nvidia_cards(facts).empty();
  // Hiding comes first: whoever asked for it does not need to hear what else is in the way.
  for (const Finding& finding : findings.all()) {
    if (has_nvidia && finding.code == "gpu_hidden") return finding;
  }
  // The earliest broken link. Without an NVIDIA card, NVIDIA's software is no cause of anything.
  for (const Finding& finding : findings.all()) {
    const bool is_broken_link = finding.severity == Severity::error && finding.step <= Step::toolkit;
    const bool is_too_old = finding.code == "card_too_old" && finding.severity == Severity::warning;
    if ((has_nvidia && is_broken_link) || is_too_old || finding.code == "gpu_switched_off" ||
        finding.code == "gpu_unreached") {
      return finding;
    }
  }
  return findings.all().front();  // what the bus holds
}

}  // namespace gpuworth::doctor
