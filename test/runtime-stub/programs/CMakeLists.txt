add_kernel_library(kiln-sample-kernels SOURCES kernels.cpp TARGETS opencl:cpu opencl:gpu vulkan:any cuda:gpu nvidia-sm90 NAMESPACE sample)
get_target_property(manifest kiln-sample-kernels KILN_MANIFEST)

# Embeds its kernels, so it can be copied to a machine with a GPU, along with the shared libraries of Catch2.
add_executable(kiln-device-tests launch_test.cpp opencl_interop_test.cpp)
kiln_own_code(kiln-device-tests)
target_compile_options(kiln-device-tests PRIVATE -O0)
target_include_directories(kiln-device-tests SYSTEM PRIVATE ${KILN_OPENCL_INCLUDE})
target_link_libraries(kiln-device-tests PRIVATE kiln-sample-kernels Catch2::Catch2WithMain Threads::Threads ${CMAKE_DL_LIBS})
if(KILN_CUDART AND KILN_CUDA_INCLUDE)
  target_sources(kiln-device-tests PRIVATE cuda_interop_test.cpp)
  target_include_directories(kiln-device-tests SYSTEM PRIVATE ${KILN_CUDA_INCLUDE})
  target_link_libraries(kiln-device-tests PRIVATE ${KILN_CUDART} rt)
endif()
add_test(NAME runtime-stub-devices COMMAND kiln-device-tests)

add_executable(kiln-c-program c_program.c)
kiln_own_code(kiln-c-program)
target_compile_options(kiln-c-program PRIVATE -std=c99 -pedantic)
target_link_libraries(kiln-c-program PRIVATE Kiln::runtime)
add_test(NAME runtime-stub-c COMMAND kiln-c-program ${manifest})

add_library(kiln-test-plugin MODULE plugin.cpp)
add_executable(kiln-plugin-host plugin_host.cpp)
foreach(target IN ITEMS kiln-test-plugin kiln-plugin-host)
  kiln_own_code(${target})
  target_link_libraries(${target} PRIVATE kiln-sample-kernels ${CMAKE_DL_LIBS})
endforeach()
add_test(NAME runtime-stub-plugin COMMAND kiln-plugin-host $<TARGET_FILE:kiln-test-plugin>)
# With no cache, PoCL is still compiling at dlclose and at exit.
set_tests_properties(runtime-stub-plugin PROPERTIES ENVIRONMENT POCL_KERNEL_CACHE=0 TIMEOUT 120)

add_test(NAME kiln-rt COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kiln_rt_test.sh $<TARGET_FILE:kiln-rt> ${manifest} ${CMAKE_CURRENT_BINARY_DIR}/kiln-rt)
