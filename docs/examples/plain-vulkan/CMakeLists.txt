find_package(Vulkan)
find_package(nlohmann_json REQUIRED)
if(NOT Vulkan_FOUND)
  return()
endif()

add_custom_command(
  OUTPUT fade.manifest.json
  COMMAND kiln compile ${CMAKE_CURRENT_SOURCE_DIR}/fade.cpp -o . --target vulkan:any
  DEPENDS kiln fade.cpp)

add_executable(plain-vulkan main.cpp fade.manifest.json)
target_link_libraries(plain-vulkan PRIVATE Vulkan::Vulkan nlohmann_json::nlohmann_json)
