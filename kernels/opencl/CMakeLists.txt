# The doctor command uses this too, so it exists even where the backend is not built.
gpuworth_library(gpuworth_opencl_vendors SOURCES vendor_files.cpp LINK gpuworth_platform gpuworth_text)
