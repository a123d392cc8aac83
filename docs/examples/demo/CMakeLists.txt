add_kernel_library(stats SOURCES stats.cpp
                   TARGETS opencl:cpu opencl:cpu,fp64=off opencl:gpu,fp64=off intel-tgl cuda:gpu nvidia-sm90 host:cpu)

add_executable(demo main.cpp)
target_link_libraries(demo PRIVATE stats)
target_compile_definitions(demo PRIVATE "MANIFEST=\"$<TARGET_PROPERTY:stats,KILN_MANIFEST>\"")
