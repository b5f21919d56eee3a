# Each folder builds its modules, or says why it does not.
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_subdirectory(eigen)
add_subdirectory(onednn)
add_subdirectory(cuda)
add_subdirectory(opencl)
