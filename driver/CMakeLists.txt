file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
add_executable(kiln ${sources})
kiln_own_code(kiln)
target_link_libraries(kiln PRIVATE kiln-frontend kiln-targets kiln-hostcode clang-cpp CLI11::CLI11)
target_compile_definitions(kiln PRIVATE KILN_VERSION="${PROJECT_VERSION}")
# CLI11 reports through exceptions, which it tells apart by type.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -frtti)
