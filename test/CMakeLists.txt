find_package(Catch2 3 REQUIRED)
add_subdirectory(bench)
add_subdirectory(codegen/devicelib)
