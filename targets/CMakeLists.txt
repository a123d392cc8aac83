find_package(SPIRV-Tools REQUIRED CONFIG)
find_path(KILN_SPIRV_HEADERS spirv/unified1/spirv.hpp REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp */*.cpp)
add_library(kiln-targets STATIC ${sources})
kiln_own_code(kiln-targets)
target_include_directories(kiln-targets SYSTEM PRIVATE ${KILN_SPIRV_HEADERS})
target_link_libraries(kiln-targets PUBLIC kiln-codegen PRIVATE SPIRV-Tools)
target_compile_definitions(kiln-targets PRIVATE KILN_SPIRV_TRANSLATOR="${KILN_SPIRV_TRANSLATOR}")
target_precompile_headers(kiln-targets PRIVATE ${kiln_llvm_headers})

configure_file(${KILN_OCML} ${PROJECT_BINARY_DIR}/lib/kiln/amdgcn-ocml.bc COPYONLY)
