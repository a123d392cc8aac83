add_subdirectory(demo)
add_subdirectory(first-kernel)

kiln_own_code(demo)
kiln_own_code(first-kernel)
add_test(NAME example-demo COMMAND demo)
add_test(NAME example-first-kernel COMMAND first-kernel)
