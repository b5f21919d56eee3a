add_library(made_up_nvml MODULE made_up_nvml.cpp)
target_link_libraries(made_up_nvml PRIVATE gpuworth_settings)
set_target_properties(made_up_nvml PROPERTIES CXX_VISIBILITY_PRESET default
  OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/nvml")

gpuworth_test(conditions_tests SOURCES conditions_test.cpp LINK gpuworth_worker)
target_compile_definitions(conditions_tests PRIVATE MADE_UP_NVML="$<TARGET_FILE:made_up_nvml>")
add_dependencies(conditions_tests made_up_nvml)
