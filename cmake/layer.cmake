# pgcrier_layer(NAME dependencies...) makes the folder NAME a library. It sees the headers of its
# dependencies and no others, so an include that points the wrong way does not compile. The files
# under NAME/sql become strings, declared in "NAME/sql.h".
function(pgcrier_layer name)
  set(folder "${PROJECT_SOURCE_DIR}/${name}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.c")
  list(FILTER sources EXCLUDE REGEX "/(cli/main\\.c|consumer/worker/[a-z]+\\.c)$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})

  set(view "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${view}")
  file(CREATE_LINK "${folder}" "${view}/${name}" SYMBOLIC)
  target_include_directories(${name} PUBLIC "${view}" "${PROJECT_BINARY_DIR}/generated/${name}")
  if(EXISTS "${folder}/sql")
    pgcrier_embed(${name} sql)
  endif()
endfunction()

# pgcrier_embed(LAYER FOLDER) compiles the files under LAYER/FOLDER into LAYER.
function(pgcrier_embed layer folder)
  set(root "${PROJECT_SOURCE_DIR}/${layer}/${folder}")
  set(output "${PROJECT_BINARY_DIR}/generated/${layer}/${layer}/${folder}")
  set(script "${PROJECT_SOURCE_DIR}/cmake/embed.cmake")
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS "${root}/*")
  add_custom_command(
    OUTPUT "${output}.c" "${output}.h"
    COMMAND "${CMAKE_COMMAND}" "-DINPUTS=${inputs}" "-DROOT=${root}" "-DPREFIX=${folder}"
            "-DOUTPUT=${output}" -P "${script}"
    DEPENDS ${inputs} "${script}"
    VERBATIM)
  target_sources(${layer} PRIVATE "${output}.c" "${output}.h")
endfunction()

# pgcrier_optional_sink(NAME) links the library of publisher/sink/NAME and defines WITH_NAME, or
# leaves that folder out if the option PGCRIER_NAME is off.
function(pgcrier_optional_sink name)
  string(TOUPPER "${name}" upper)
  if(NOT PGCRIER_${upper})
    get_target_property(sources publisher SOURCES)
    list(FILTER sources EXCLUDE REGEX "/publisher/sink/${name}/")
    set_target_properties(publisher PROPERTIES SOURCES "${sources}")
  elseif(${upper}_FOUND)
    target_link_libraries(publisher PUBLIC PkgConfig::${upper})
    target_compile_definitions(publisher PRIVATE WITH_${upper})
  else()
    message(FATAL_ERROR "PGCRIER_${upper} is on, but its library was not found")
  endif()
endfunction()
