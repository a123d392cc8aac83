# add_kernel_library(NAME SOURCES file... [TARGETS target...] [FP64 error|skip|demote|emulate]
#                    [NAMESPACE namespace] [OPTIONS flag...])
#
# Makes a static library NAME that embeds the kernels. What links it can include <NAME.kiln.hpp>. The kernels
# see the library's include directories and definitions, with those of the targets that it links. Its property
# KILN_MANIFEST is the path of the manifest.
function(add_kernel_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FP64;NAMESPACE" "SOURCES;TARGETS;OPTIONS")
  set(usage "The keywords are SOURCES, TARGETS, FP64, NAMESPACE and OPTIONS.")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "add_kernel_library(${name}): unexpected '${arg_UNPARSED_ARGUMENTS}'. ${usage}")
  endif()
  if(NOT arg_SOURCES)
    message(FATAL_ERROR "add_kernel_library(${name}): SOURCES must name a file. ${usage}")
  endif()
  if(DEFINED arg_FP64 AND NOT arg_FP64 MATCHES "^(error|skip|demote|emulate)$")
    message(FATAL_ERROR "add_kernel_library(${name}): FP64 is '${arg_FP64}'. Use error, skip, demote or emulate.")
  endif()

  set(sources "")
  set(folders "")
  foreach(source IN LISTS arg_SOURCES)
    if(source MATCHES "^[A-Z_0-9]+$")
      message(FATAL_ERROR "add_kernel_library(${name}): unknown keyword '${source}'. ${usage}")
    endif()
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    list(APPEND sources "${source}")
    list(APPEND folders "$<BUILD_INTERFACE:${folder}>")
  endforeach()

  set(flags --name "${name}")
  foreach(target IN LISTS arg_TARGETS)
    list(APPEND flags --target "${target}")
  endforeach()
  if(DEFINED arg_FP64)
    list(APPEND flags --fp64 "${arg_FP64}")
  endif()
  if(DEFINED arg_NAMESPACE)
    list(APPEND flags --namespace "${arg_NAMESPACE}")
  endif()
  set(includes "$<REMOVE_DUPLICATES:$<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>>")
  set(definitions "$<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>")

  set(compiler kiln)
  if(TARGET Kiln::kiln)
    set(compiler Kiln::kiln)
  endif()
  set(out "${CMAKE_CURRENT_BINARY_DIR}/${name}.kiln")
  # The compiler leaves a file alone if its bytes are the same, so only the manifest says when it last ran.
  add_custom_command(
    OUTPUT "${out}/${name}.manifest.json"
    BYPRODUCTS "${out}/${name}.kiln.hpp" "${out}/${name}.kiln.cpp"
    COMMAND ${compiler} compile ${sources} -o "${out}" ${flags} --depfile "${out}/${name}.d"
            "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>"
            "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>" ${arg_OPTIONS}
    DEPENDS ${compiler} ${sources}
    DEPFILE "${out}/${name}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling kernel library ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
  # A target of its own makes Makefiles, which have no rule for byproducts, run the command first.
  add_custom_target(${name}-kernels DEPENDS "${out}/${name}.manifest.json")

  add_library(${name} STATIC "${out}/${name}.kiln.cpp")
  add_dependencies(${name} ${name}-kernels)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON KILN_MANIFEST "${out}/${name}.manifest.json")
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${out}>" ${folders})
  target_link_libraries(${name} PUBLIC Kiln::runtime)
endfunction()
