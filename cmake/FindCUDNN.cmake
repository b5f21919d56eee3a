# Finds cuDNN 8 or later in the CUDA toolkit, the system, a conda environment or a pip wheel.
#
# CUDNN_INCLUDE_DIR is all that the build needs, as the library is loaded at run time. CUDNN_LIBRARY is the
# library that goes with it, if there is one. Set CUDNN_ROOT to choose.

find_path(CUDNN_INCLUDE_DIR cudnn_version.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} PATHS ENV CONDA_PREFIX PATH_SUFFIXES include)
if(NOT CUDNN_INCLUDE_DIR)
  execute_process(COMMAND python3 -c "import sys; print(*filter(None, sys.path), sep=';', end='')"
    OUTPUT_VARIABLE python_folders ERROR_QUIET TIMEOUT 20)
  find_path(CUDNN_INCLUDE_DIR cudnn_version.h PATHS ${python_folders} PATH_SUFFIXES nvidia/cudnn/include)
endif()

if(CUDNN_INCLUDE_DIR)
  # Wheels have no unversioned libcudnn.so.
  find_library(CUDNN_LIBRARY NAMES libcudnn.so.9 libcudnn.so.8 NAMES_PER_DIR
    HINTS "${CUDNN_INCLUDE_DIR}/../lib64" "${CUDNN_INCLUDE_DIR}/../lib")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CUDNN REQUIRED_VARS CUDNN_INCLUDE_DIR)
