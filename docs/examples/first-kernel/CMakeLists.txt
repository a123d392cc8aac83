add_kernel_library(blas SOURCES blas.cpp)

add_executable(first-kernel main.cpp)
target_link_libraries(first-kernel PRIVATE blas)
