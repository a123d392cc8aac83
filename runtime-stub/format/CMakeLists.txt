# The part that the runtime stub shares with the compiler.
add_library(kiln-requirements STATIC read_file.cpp requirements.cpp text.cpp tuning.cpp)
kiln_own_code(kiln-requirements)
target_compile_options(kiln-requirements PRIVATE -Os -ffunction-sections -fdata-sections
                                                 -fvisibility=hidden -fvisibility-inlines-hidden)

target_include_directories(kiln-requirements PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)

add_library(kiln-descriptor STATIC descriptor.cpp descriptor_json.cpp json_text.cpp keys.cpp presets.cpp)
kiln_own_code(kiln-descriptor)
target_compile_options(kiln-descriptor PRIVATE -Os -fvisibility=hidden)
target_link_libraries(kiln-descriptor PUBLIC kiln-requirements PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
