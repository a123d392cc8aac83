# ./dev keeps the vendors' headers beside its toolchain.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /../cuda-api/targets/x86_64-linux OUTPUT_VARIABLE cuda_hints)
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /../debian-apis OUTPUT_VARIABLE debian_hints)
find_path(KILN_CUDA_INCLUDE cuda.h HINTS ${cuda_hints} PATH_SUFFIXES include)
find_library(KILN_CUDART cudart_static HINTS ${cuda_hints} PATH_SUFFIXES lib)
find_path(KILN_HIP_INCLUDE hip/hip_runtime_api.h HINTS ${debian_hints} PATH_SUFFIXES include)
find_path(KILN_ZE_INCLUDE level_zero/ze_ddi.h HINTS ${debian_hints} PATH_SUFFIXES include)
find_library(KILN_ZE_LOADER ze_loader HINTS ${debian_hints} PATH_SUFFIXES lib/x86_64-linux-gnu)
find_path(KILN_OPENCL_INCLUDE CL/cl_ext.h REQUIRED)
find_package(Threads REQUIRED)

add_test(NAME runtime-stub-symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols $<TARGET_FILE:kiln-runtime>)

if(TARGET kiln)
  add_subdirectory(programs)
endif()

if(NOT (KILN_CUDA_INCLUDE AND KILN_HIP_INCLUDE AND KILN_ZE_INCLUDE AND KILN_ZE_LOADER))
  add_skipped_test(runtime-stub "the test drivers need the headers of CUDA, HIP and Level Zero")
  return()
endif()

add_library(kiln-vendor-headers INTERFACE)
target_include_directories(kiln-vendor-headers SYSTEM INTERFACE
  ${KILN_CUDA_INCLUDE} ${KILN_HIP_INCLUDE} ${KILN_ZE_INCLUDE} ${KILN_OPENCL_INCLUDE})
target_compile_definitions(kiln-vendor-headers INTERFACE __HIP_PLATFORM_AMD__ __HIP_DISABLE_CPP_FUNCTIONS__)

add_library(kiln-test-drivers SHARED drivers/cuda.cpp drivers/hip.cpp drivers/machine.cpp)
kiln_own_code(kiln-test-drivers)
target_compile_options(kiln-test-drivers PRIVATE -O0)
target_link_libraries(kiln-test-drivers PRIVATE kiln-vendor-headers ${CMAKE_DL_LIBS})

# Linked into the program, its symbols would take the place of the loader's own.
add_library(kiln-test-level-zero MODULE drivers/level_zero.cpp)
kiln_own_code(kiln-test-level-zero)
target_compile_options(kiln-test-level-zero PRIVATE -O0)
target_link_libraries(kiln-test-level-zero PRIVATE kiln-test-drivers kiln-vendor-headers)

add_executable(kiln-runtime-tests
  allocation_test.cpp declarations_test.cpp devices_test.cpp formats_test.cpp host_test.cpp interface_test.cpp
  launch_test.cpp selection_test.cpp structure_test.cpp test_library.cpp)
kiln_own_code(kiln-runtime-tests)
target_compile_options(kiln-runtime-tests PRIVATE -O0)
target_link_options(kiln-runtime-tests PRIVATE -fsanitize=leak)
target_link_libraries(kiln-runtime-tests PRIVATE
  kiln-runtime kiln-manifest kiln-npy kiln-test-drivers kiln-vendor-headers Catch2::Catch2WithMain Threads::Threads)
add_test(NAME runtime-stub COMMAND kiln-runtime-tests)

add_test(NAME runtime-stub-hip-release
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/hip_release_test $<TARGET_FILE:kiln-rt> $<TARGET_FILE:kiln-test-drivers>)

# Only this program has the OpenCL test driver.
add_executable(kiln-runtime-faults faults.cpp drivers/opencl.cpp test_library.cpp)
kiln_own_code(kiln-runtime-faults)
set_target_properties(kiln-runtime-faults PROPERTIES ENABLE_EXPORTS ON)
target_compile_options(kiln-runtime-faults PRIVATE -O0)
target_link_libraries(kiln-runtime-faults PRIVATE kiln-runtime kiln-manifest kiln-test-drivers kiln-vendor-headers Threads::Threads)
add_test(NAME runtime-stub-faults COMMAND kiln-runtime-faults)

# The stub once more, with ThreadSanitizer.
get_target_property(stub_sources kiln-runtime SOURCES)
list(FILTER stub_sources EXCLUDE REGEX "binary_files.cpp|loader.cpp|^vulkan/|TARGET_OBJECTS")
list(TRANSFORM stub_sources PREPEND ${PROJECT_SOURCE_DIR}/runtime-stub/)
add_library(kiln-runtime-tsan STATIC ${stub_sources} test_library.cpp)
target_include_directories(kiln-runtime-tsan PUBLIC $<TARGET_PROPERTY:kiln-runtime,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(kiln-runtime-tsan PUBLIC -O0 -g1 -fsanitize=thread)
target_link_options(kiln-runtime-tsan PUBLIC -fsanitize=thread)
target_link_libraries(kiln-runtime-tsan PUBLIC kiln-manifest kiln-test-drivers Threads::Threads ${CMAKE_DL_LIBS})
add_executable(kiln-runtime-threads threads.cpp)
kiln_own_code(kiln-runtime-threads)
target_link_libraries(kiln-runtime-threads PRIVATE kiln-runtime-tsan)
add_library(kiln-test-host-kernels MODULE host_kernels.cpp)
kiln_own_code(kiln-test-host-kernels)
target_compile_options(kiln-test-host-kernels PRIVATE -fsanitize=thread)
add_test(NAME runtime-stub-threads COMMAND kiln-runtime-threads $<TARGET_FILE:kiln-test-host-kernels>)

add_dependencies(kiln-runtime-tests kiln-test-level-zero)
add_dependencies(kiln-runtime-faults kiln-test-level-zero)
add_dependencies(kiln-runtime-threads kiln-test-level-zero kiln-test-host-kernels)
cmake_path(GET KILN_ZE_LOADER PARENT_PATH ze_folder)
set_tests_properties(runtime-stub runtime-stub-faults runtime-stub-threads PROPERTIES
  ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${ze_folder};KILN_DEVICE=unset:;ONEAPI_DEVICE_SELECTOR=unset:")
