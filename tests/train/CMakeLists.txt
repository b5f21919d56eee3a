gpuworth_test(parser_property_tests SOURCES parser_properties_test.cpp LINK gpuworth_data)

gpuworth_test_tree("${PROJECT_BINARY_DIR}/reference")
gpuworth_module(reference SOURCES reference_backend.cpp LINK gpuworth_verify TREE "${PROJECT_BINARY_DIR}/reference")
target_compile_options(reference_module_reference PRIVATE -O0)
