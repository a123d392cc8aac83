# Each folder holds what a user of that release wrote and stored. Its files never change.
file(GLOB releases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} [0-9]*)
foreach(release IN LISTS releases)
  # For the warnings and the linter.
  add_library(kiln-programs-${release} OBJECT ${release}/program.c ${release}/program.cpp)
  add_library(kiln-plugins-${release} OBJECT plugins/load.c plugins/plugin.cpp)
  foreach(target IN ITEMS kiln-programs-${release} kiln-plugins-${release})
    kiln_own_code(${target})
    target_include_directories(${target} SYSTEM PRIVATE ${release}/stored)
    target_link_libraries(${target} PRIVATE Kiln::runtime)
  endforeach()

  if(PROJECT_IS_TOP_LEVEL AND KILN_INSTALL)
    add_test(NAME compatibility-${release} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${release})
    set_tests_properties(compatibility-${release} PROPERTIES FIXTURES_REQUIRED package
                                                             ENVIRONMENT KILN_BUILD=${PROJECT_BINARY_DIR})
  endif()
endforeach()
