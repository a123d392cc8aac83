# The part that the runtime stub shares with the compiler. The stub takes the objects into its own archive.
add_library(kiln-requirements-objects OBJECT requirements.cpp text.cpp)
kiln_own_code(kiln-requirements-objects)
target_compile_options(kiln-requirements-objects PRIVATE -Os -ffunction-sections -fdata-sections -fvisibility=hidden)

add_library(kiln-requirements STATIC $<TARGET_OBJECTS:kiln-requirements-objects>)
target_include_directories(kiln-requirements PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)

add_library(kiln-descriptor STATIC descriptor.cpp descriptor_json.cpp keys.cpp presets.cpp)
kiln_own_code(kiln-descriptor)
target_compile_options(kiln-descriptor PRIVATE -Os)
target_link_libraries(kiln-descriptor PUBLIC kiln-requirements PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
