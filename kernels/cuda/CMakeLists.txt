# Built with or without CUDA: the doctor looks where the backend would.
gpuworth_library(gpuworth_nvidia_libraries
  SOURCES "${PROJECT_SOURCE_DIR}/src/platform/nvidia_libraries.cpp" LINK gpuworth_platform gpuworth_text)
target_compile_definitions(gpuworth_nvidia_libraries PRIVATE
  GPUWORTH_BUILD_LIBRARY_FOLDERS="" GPUWORTH_CUDA_MAJOR=0)
