gpuworth_library(gpuworth_report
  SOURCES compose.cpp json_report.cpp report.cpp sentences.cpp tables.cpp
    text_renderer.cpp
  LINK gpuworth_analysis gpuworth_results)
