# The tests that run Kiln's commands share one program, and its precompiled header.
file(GLOB sources CONFIGURE_DEPENDS ../driver/*_test.cpp ../frontend/*_test.cpp ../targets/*_test.cpp)
add_executable(kiln-command-tests workspace.cpp ${sources})
kiln_own_code(kiln-command-tests)
target_compile_options(kiln-command-tests PRIVATE -O0)
target_precompile_headers(kiln-command-tests PRIVATE workspace.hpp)
target_link_libraries(kiln-command-tests PRIVATE Catch2::Catch2WithMain nlohmann_json::nlohmann_json)
target_compile_definitions(kiln-command-tests PRIVATE
  KILN_DOCS="${PROJECT_SOURCE_DIR}/docs"
  KILN_BIN="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  KILN_SPIRV_TRANSLATOR="${KILN_SPIRV_TRANSLATOR}"
  KILN_STUB_FLAGS="-I${PROJECT_SOURCE_DIR}/runtime-stub/include -I${PROJECT_BINARY_DIR}/include"
  KILN_STUB_LIBRARIES="$<TARGET_FILE:kiln-runtime>")
add_dependencies(kiln-command-tests kiln kiln-rt)

foreach(source IN LISTS sources)
  cmake_path(GET source STEM file)
  string(REPLACE _test "" name ${file})
  add_test(NAME command-${name} COMMAND kiln-command-tests --filenames-as-tags "[#${file}]")
endforeach()
