add_library(kiln-manifest STATIC check.cpp files.cpp manifest_file.cpp read.cpp sha256.cpp table.cpp types.cpp
                                 write.cpp)
kiln_own_code(kiln-manifest)
target_compile_options(kiln-manifest PRIVATE -Os -fvisibility=hidden)
target_link_libraries(kiln-manifest PUBLIC kiln-descriptor PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
