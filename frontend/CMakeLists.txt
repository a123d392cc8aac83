find_package(Clang REQUIRED CONFIG GLOBAL HINTS ${LLVM_DIR}/../clang)

# The standard library that this build uses stands in where the machine has none of its own.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=crtbegin.o
                OUTPUT_VARIABLE fallback_gcc OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=crt1.o
                OUTPUT_VARIABLE fallback_sysroot OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET fallback_gcc PARENT_PATH fallback_gcc)
cmake_path(NORMAL_PATH fallback_sysroot)
string(REGEX REPLACE "(/usr)?/lib[^/]*/([^/]+-gnu/)?crt1.o$" "/" fallback_sysroot "${fallback_sysroot}")

add_library(kiln-frontend STATIC
  attributes.cpp double_origins.cpp entry_point.cpp fact_tracking.cpp invocation.cpp kernels.cpp link.cpp
  parameters.cpp parse.cpp precompiled_headers.cpp target_facts.cpp)
kiln_own_code(kiln-frontend)
target_link_libraries(kiln-frontend PUBLIC kiln-codegen PRIVATE clang-cpp)
target_precompile_headers(kiln-frontend PRIVATE
  <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/DeclTemplate.h> <clang/AST/ExprCXX.h>
  <clang/Frontend/CompilerInstance.h> <clang/Lex/Preprocessor.h>)
target_compile_definitions(kiln-frontend PRIVATE
  KILN_CLANG_RESOURCE_DIR="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}"
  KILN_FALLBACK_GCC="${fallback_gcc}" KILN_FALLBACK_SYSROOT="${fallback_sysroot}")

# The compiler finds the kernel headers beside itself, in the build folder as in an installation.
file(GLOB kernel_headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/kiln/*.hpp)
foreach(header IN LISTS kernel_headers)
  configure_file(${header} ${PROJECT_BINARY_DIR}/${header} COPYONLY)
endforeach()
