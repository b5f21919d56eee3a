gpuworth_test(unit_tests
  SOURCES cpu_backends_test.cpp hardware_test.cpp host_test.cpp memory_check_test.cpp reference_test.cpp
    sampling_test.cpp text_test.cpp verify_test.cpp workload_test.cpp
  LINK gpuworth_sweep)
