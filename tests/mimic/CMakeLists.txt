gpuworth_test_tree("${PROJECT_BINARY_DIR}/mimic")
gpuworth_module(mimic SOURCES backend.cpp LINK gpuworth_platform gpuworth_text TREE "${PROJECT_BINARY_DIR}/mimic")
