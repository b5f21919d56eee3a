// gpuworth's own GPU backends: what each offers, and whether small cases really come out right on it.
#pragma once

#include "doctor/facts.hpp"

namespace gpuworth::doctor {

// Fills `backends` and `trials`, through workers.
void gather_backends(Facts& facts);

}  // namespace gpuworth::doctor
