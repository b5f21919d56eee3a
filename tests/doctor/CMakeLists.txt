gpuworth_test(doctor_tests SOURCES gather_test.cpp LINK gpuworth_doctor)

# tests/e2e/test_doctor_staged.py links this under the names of NVIDIA's two driver libraries.
add_library(doctor_mock_driver MODULE mock_driver.cpp)
target_link_libraries(doctor_mock_driver PRIVATE gpuworth_settings)
set_target_properties(doctor_mock_driver PROPERTIES CXX_VISIBILITY_PRESET default)
