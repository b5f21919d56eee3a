gpuworth_library(gpuworth_report
  SOURCES compose.cpp json_report.cpp report.cpp sentences.cpp tables.cpp
    layer_shares.cpp race_json.cpp text_renderer.cpp training_blocks.cpp
  LINK gpuworth_analysis gpuworth_results)
