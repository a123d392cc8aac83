# The bitcode is compiled for this machine, with and without fused multiply-adds, and opened by the tests.
set(bitcode math.bc builtins.bc softfloat.bc)
list(TRANSFORM bitcode PREPEND ${PROJECT_BINARY_DIR}/lib/kiln/)
foreach(arch x86-64 x86-64-v3)
  add_custom_command(
    OUTPUT ${arch}.so
    COMMAND ${KILN_TOOL_clang} -O1 -Xclang -disable-llvm-passes -march=${arch} -fPIC -shared -nostdlib
            -Wl,-Bsymbolic ${bitcode} -o ${arch}.so
    DEPENDS kiln-devicelib ${bitcode}
    VERBATIM)
endforeach()

add_executable(devicelib-test builtins_test.cpp math_test.cpp softfloat_test.cpp x86-64.so x86-64-v3.so)
kiln_own_code(devicelib-test)
set_target_properties(devicelib-test PROPERTIES UNITY_BUILD ON)
target_compile_options(devicelib-test PRIVATE -O0 -ffp-contract=off)
target_compile_definitions(devicelib-test PRIVATE NATIVE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(devicelib-test PRIVATE Catch2::Catch2WithMain ${CMAKE_DL_LIBS})
add_test(NAME devicelib COMMAND devicelib-test)

add_test(NAME devicelib-is-portable
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_portable ${KILN_TOOL_llvm-dis} ${PROJECT_BINARY_DIR}/lib/kiln)
