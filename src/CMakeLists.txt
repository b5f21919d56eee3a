gpuworth_library(gpuworth_text SOURCES text/display.cpp text/parse.cpp LINK fmt::fmt)

gpuworth_library(gpuworth_platform
  SOURCES platform/child_process.cpp platform/files.cpp platform/shared_library.cpp platform/signals.cpp
  LINK ${CMAKE_DL_LIBS})

gpuworth_library(gpuworth_verify
  SOURCES verify/conformance.cpp verify/reference.cpp verify/seeded_data.cpp verify/verify.cpp
  LINK fmt::fmt)

add_subdirectory(doctor)
