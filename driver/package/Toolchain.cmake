# Finds LLVM and Clang, and lays out in lib/kiln/toolchain what the compiler needs of them when it runs:
#
#   bin/                 the SPIR-V translator, the linker and the disassembler
#   clang/include/       Clang's own headers
#   include/c++/, include/c++-target/, include/c/
#                        the standard headers, for a machine that has none
#
# The build folder has links there, and an installation has copies (bundle_toolchain.cmake).
find_package(LLVM REQUIRED CONFIG)
include(${PROJECT_SOURCE_DIR}/codegen/base/llvm_version/version.cmake)
find_library(KILN_CLANG_LIBRARY NAMES clang-cpp HINTS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH REQUIRED)
# Clang's own CMake package insists on every tool of Clang, and distributions split those into many packages.
if(NOT TARGET clang-cpp)
  add_library(clang-cpp SHARED IMPORTED)
  set_target_properties(clang-cpp PROPERTIES IMPORTED_LOCATION ${KILN_CLANG_LIBRARY})
endif()

set(kiln_toolchain ${PROJECT_BINARY_DIR}/lib/kiln/toolchain)
file(MAKE_DIRECTORY ${kiln_toolchain}/bin ${kiln_toolchain}/clang ${kiln_toolchain}/include)

function(kiln_link_program name)
  find_program(KILN_TOOL_${name} ${name} HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
  file(CREATE_LINK ${KILN_TOOL_${name}} ${kiln_toolchain}/bin/${name} SYMBOLIC)
endfunction()

# Takes the standard library that the bundled Clang finds. The C library's headers share their folder with
# the whole system's, so only those are taken that a standard header reaches.
function(kiln_link_standard_headers)
  set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/kiln-standard-headers.cpp)
  set(c_headers assert.h ctype.h errno.h fenv.h inttypes.h limits.h locale.h math.h stdint.h stdio.h stdlib.h string.h
                time.h uchar.h unistd.h wchar.h)
  list(TRANSFORM c_headers REPLACE ".+" "#include <\\0>\n")
  file(WRITE ${probe} "#include <bits/stdc++.h>\n" ${c_headers})
  execute_process(COMMAND ${KILN_TOOL_clang} -x c++ -std=c++20 -O2 -ffast-math -E -H ${probe}
                  OUTPUT_QUIET ERROR_VARIABLE reached COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "\\. [^\n]+" reached "${reached}")
  list(TRANSFORM reached REPLACE "^\\. " "")
  list(REMOVE_DUPLICATES reached)
  foreach(header IN LISTS reached)
    if(header MATCHES "^(.*)/bits/stl_algo\\.h$")
      file(REAL_PATH ${CMAKE_MATCH_1} folder)
      file(CREATE_LINK ${folder} ${kiln_toolchain}/include/c++ SYMBOLIC)
    elseif(header MATCHES "^(.*)/bits/c\\+\\+config\\.h$")
      file(REAL_PATH ${CMAKE_MATCH_1} folder)
      file(CREATE_LINK ${folder} ${kiln_toolchain}/include/c++-target SYMBOLIC)
    elseif(NOT header MATCHES "/c\\+\\+/" AND header MATCHES "^.*/usr/include/(x86_64-linux-gnu/)?(.+)$")
      configure_file(${header} ${kiln_toolchain}/include/c/${CMAKE_MATCH_2} COPYONLY)
    endif()
  endforeach()
endfunction()

find_program(KILN_TOOL_clang clang HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
file(CREATE_LINK ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include ${kiln_toolchain}/clang/include SYMBOLIC)
if(NOT EXISTS ${kiln_toolchain}/include/c)
  kiln_link_standard_headers()
endif()
kiln_link_program(ld.lld)
kiln_link_program(llvm-objdump)
kiln_link_program(${KILN_SPIRV_TRANSLATOR})
