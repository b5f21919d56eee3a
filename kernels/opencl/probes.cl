// Kernels that only one of the device's ceilings limits. The host defines GROUP_ITEMS, and Values as the
// device's own vector of floats.

// One work-item runs 8 independent chains of 16 * rounds multiply-adds, enough to hide their latency. The
// starts and the factors come from outside, so that the compiler can neither fold nor share any of it.
kernel GROUPED void multiply_add(global const Values* in, global Values* out, uint rounds, float factor,
                                 float addend) {
  Values chains[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) chains[i] = in[get_global_id(0)] + (float)i;
  for (uint round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < 8 * 16; ++i) chains[i % 8] = chains[i % 8] * factor + addend;
  }
  Values sum = 0.0F;
#pragma unroll
  for (int i = 0; i < 8; ++i) sum += chains[i];
  out[get_global_id(0)] = sum;
}

// One work-item copies 16 bytes.
kernel GROUPED void copy_values(global const float4* in, global float4* out) {
  out[get_global_id(0)] = in[get_global_id(0)];
}

// As near to empty as a kernel can be that shows that it ran.
kernel GROUPED void copy_one_value(global const float* in, global float* out) {
  if (get_global_id(0) == 0) out[0] = in[0];
}
