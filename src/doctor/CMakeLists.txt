gpuworth_library(gpuworth_doctor
  SOURCES cards.cpp diagnose_backends.cpp diagnose_cards.cpp diagnose_driver.cpp diagnose_kernel.cpp
    diagnose_libraries.cpp diagnose_python.cpp diagnose_toolkit.cpp diagnose_visibility.cpp diagnosis.cpp
    doctor.cpp facts_json.cpp findings.cpp fixes.cpp gather_backends.cpp gather_driver.cpp gather_libraries.cpp
    gather_machine.cpp gather_opencl.cpp gather_python.cpp gather_toolkit.cpp loader_path.cpp nvidia_support.cpp
    print.cpp probe.cpp redaction.cpp system_files.cpp
  LINK gpuworth_nvidia_libraries gpuworth_opencl_vendors gpuworth_sweep)
# It waits for other processes, and gains nothing from the optimiser.
target_compile_options(gpuworth_doctor PRIVATE -O0)

# Defines `macro` as the CUDA backends' value of `variable`, or as "" if they are not built.
function(define_cuda_build_fact macro variable)
  get_directory_property(problem DIRECTORY "${PROJECT_SOURCE_DIR}/kernels/cuda" DEFINITION cuda_problem)
  get_directory_property(value DIRECTORY "${PROJECT_SOURCE_DIR}/kernels/cuda" DEFINITION ${variable})
  if(problem)
    set(value "")
  endif()
  list(JOIN value "," value)
  target_compile_definitions(gpuworth_doctor PRIVATE "${macro}=\"${value}\"")
endfunction()
define_cuda_build_fact(GPUWORTH_NVCC CMAKE_CUDA_COMPILER)
define_cuda_build_fact(GPUWORTH_NVCC_VERSION CUDAToolkit_VERSION)
define_cuda_build_fact(GPUWORTH_NVCC_HOST_COMPILER CMAKE_CUDA_HOST_COMPILER)
define_cuda_build_fact(GPUWORTH_NVCC_ARCHITECTURES CMAKE_CUDA_ARCHITECTURES)
