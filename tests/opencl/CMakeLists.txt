add_library(opencl_empty_driver MODULE empty_driver.cpp)

gpuworth_test(opencl_tests SOURCES vendor_files_test.cpp LINK gpuworth_opencl_vendors)
target_compile_definitions(opencl_tests PRIVATE EMPTY_DRIVER="$<TARGET_FILE:opencl_empty_driver>")
add_dependencies(opencl_tests opencl_empty_driver)
