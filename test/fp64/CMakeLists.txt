if(NOT TARGET kiln)
  return()
endif()

add_kernel_library(emulated SOURCES operations.cpp OPTIONS -I ${PROJECT_SOURCE_DIR} FP64 emulate
                   TARGETS opencl:any,fp64=off cuda:gpu,arch=sm_75,cubin=off,fp64=off)
add_executable(fp64-emulation-test emulation_test.cpp)
kiln_own_code(fp64-emulation-test)
target_compile_options(fp64-emulation-test PRIVATE -O1)
target_link_libraries(fp64-emulation-test PRIVATE emulated Catch2::Catch2WithMain)
add_test(NAME fp64-emulation COMMAND fp64-emulation-test)
