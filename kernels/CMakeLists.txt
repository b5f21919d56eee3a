# Each folder builds its modules, or says why it does not.
add_subdirectory(cuda)
add_subdirectory(opencl)
