// From facts to findings. Nothing here touches a file, the clock or the environment.
#pragma once

#include <string>

#include "doctor/facts.hpp"
#include "doctor/findings.hpp"

namespace gpuworth::doctor {

// Every step is checked, whatever the steps before it found.
Findings diagnose(const Facts& facts);

// The finding that best says why no GPU is usable.
const Finding& cause_of_missing_gpu(const Facts& facts, const Findings& findings);

// The steps, for diagnose() alone.
void diagnose_cards(const Facts& facts, Findings& out);
void diagnose_kernel(const Facts& facts, Findings& out);
void diagnose_driver(const Facts& facts, Findings& out);
void diagnose_visibility(const Facts& facts, Findings& out);
void diagnose_memory(const Facts& facts, Findings& out);
void diagnose_toolkit(const Facts& facts, Findings& out);
void diagnose_cublas(const Facts& facts, Findings& out);
void diagnose_cudnn(const Facts& facts, Findings& out);
void diagnose_opencl(const Facts& facts, Findings& out);
void diagnose_backends(const Facts& facts, Findings& out);
void diagnose_trials(const Facts& facts, Findings& out);
void diagnose_python(const Facts& facts, Findings& out);

// Whether CUDA_VISIBLE_DEVICES is why the driver offers no GPU.
bool variable_hides_every_gpu(const Facts& facts);

}  // namespace gpuworth::doctor
