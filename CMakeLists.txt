cmake_minimum_required(VERSION 3.25)
project(Kiln VERSION 0.1.0 LANGUAGES C CXX)

option(KILN_BUILD_COMPILER "Build the kiln compiler, which needs LLVM and Clang" ON)
option(KILN_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KILN_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Marks a target as the project's own code: warnings on, includes from the root, and a list for the linter.
function(kiln_own_code target)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${KILN_WERROR}>:-Werror>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/lint/${target}.sources
       CONTENT "$<TARGET_PROPERTY:${target},SOURCE_DIR>\n$<JOIN:$<TARGET_PROPERTY:${target},SOURCES>,\n>\n")
endfunction()

find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 REQUIRED)

include(driver/cmake/AddKernelLibrary.cmake)

add_subdirectory(targets/descriptor)
add_subdirectory(driver/manifest)
add_subdirectory(driver/hostcode)
add_subdirectory(runtime-stub)

if(KILN_BUILD_COMPILER)
  add_subdirectory(codegen/devicelib)
  add_subdirectory(codegen)
  add_subdirectory(frontend)
  add_subdirectory(targets)
  add_subdirectory(driver)
endif()

if(KILN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
  add_subdirectory(docs/examples)
endif()
