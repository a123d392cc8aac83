set(pipeline ${PROJECT_SOURCE_DIR}/docs/examples/image-pipeline)
add_executable(kiln-picture-check picture_check.cpp ${pipeline}/ppm.cpp)
kiln_own_code(kiln-picture-check)

add_test(NAME example-programs
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:image-pipeline> $<TARGET_FILE:conjugate-gradient>)
set_tests_properties(example-programs PROPERTIES
                     ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
