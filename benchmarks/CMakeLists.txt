gpuworth_library(gpuworth_benchmarks
  SOURCES layers.cpp network_program.cpp network_syntax.cpp workload.cpp
  LINK gpuworth_text)
