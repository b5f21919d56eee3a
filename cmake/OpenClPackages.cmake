# Finds what the opencl backend is built on. Defines the target gpuworth_opencl_packages, or else sets
# opencl_missing to a sentence that names the packages to install.
#
# These are plain searches: CLBlast's own CMake file holds the path of the loader that it was built against.

find_path(OPENCL_INCLUDE_DIR CL/cl_icd.h)
find_path(OPENCL_CXX_INCLUDE_DIR CL/opencl.hpp)
find_library(OPENCL_LIBRARY OpenCL)
find_path(CLBLAST_INCLUDE_DIR clblast.h)
find_library(CLBLAST_LIBRARY clblast)

set(opencl_missing "")
if(NOT OPENCL_LIBRARY OR NOT OPENCL_INCLUDE_DIR)
  list(APPEND opencl_missing "OpenCL's loader and headers (apt: ocl-icd-opencl-dev, conda: ocl-icd opencl-headers)")
endif()
if(NOT OPENCL_CXX_INCLUDE_DIR)
  list(APPEND opencl_missing "OpenCL's C++ bindings (apt: opencl-clhpp-headers, conda: clhpp)")
endif()
if(NOT CLBLAST_LIBRARY OR NOT CLBLAST_INCLUDE_DIR)
  list(APPEND opencl_missing "CLBlast (apt: libclblast-dev, conda: clblast)")
endif()

if(NOT opencl_missing)
  # The last query that the headers gained, in 2021.
  file(STRINGS "${OPENCL_INCLUDE_DIR}/CL/cl_ext.h" has_pci_query REGEX "CL_DEVICE_PCI_BUS_INFO_KHR")
  if(NOT has_pci_query)
    set(opencl_missing "OpenCL headers from 2021 or later (apt: opencl-c-headers, conda: opencl-headers)")
  endif()
endif()

if(opencl_missing)
  list(JOIN opencl_missing " and " opencl_missing)
  set(opencl_missing "the build did not find ${opencl_missing}")
  return()
endif()

add_library(gpuworth_opencl_packages INTERFACE)
target_include_directories(gpuworth_opencl_packages SYSTEM INTERFACE
  "${OPENCL_INCLUDE_DIR}" "${OPENCL_CXX_INCLUDE_DIR}" "${CLBLAST_INCLUDE_DIR}")
target_compile_definitions(gpuworth_opencl_packages INTERFACE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(gpuworth_opencl_packages INTERFACE "${CLBLAST_LIBRARY}" "${OPENCL_LIBRARY}")
