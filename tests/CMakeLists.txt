pkg_check_modules(TESTING REQUIRED IMPORTED_TARGET cmocka jansson gnutls libnats librabbitmq)

string(LENGTH "${PGCRIER_SANITIZE}" sanitizers)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(support STATIC ${support_sources})
target_include_directories(support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(support PUBLIC runtime PkgConfig::TESTING avro)
target_compile_definitions(support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                          BINARY_DIR="${PROJECT_BINARY_DIR}"
                                          SANITIZED=$<BOOL:${sanitizers}>)

if(PGCRIER_SANITIZE MATCHES thread)
  target_sources(pgcrier PRIVATE support/preload/c11_threads.c)
  target_sources(support INTERFACE support/preload/c11_threads.c)
endif()

foreach(name lethal_key wrong_clock)
  add_library(${name} MODULE support/preload/${name}.c)
  target_link_libraries(${name} PRIVATE PkgConfig::RDKAFKA)
  # They run before a sanitizer is ready.
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET default)
  add_dependencies(support ${name})
endforeach()

function(pgcrier_test_program name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE support ${ARGN})
  add_dependencies(${name} pgcrier)
endfunction()

add_executable(inbox_worker ../deploy/examples/inbox_worker.c)
target_link_libraries(inbox_worker PRIVATE pgcrier_inbox)
add_dependencies(support inbox_worker)

pgcrier_test_program(scenarios pgcrier_inbox)
pgcrier_test_program(bench pgcrier_inbox publisher)
pgcrier_test_program(torture)
pgcrier_test_program(differential)
pgcrier_test_program(unit cli)

# The simulator is linked with none of the libraries that do I/O, so a core that called one would not
# link. It has its own log and clock.
file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.c)
add_executable(sim ${sim_sources})
target_include_directories(sim PRIVATE . $<TARGET_PROPERTY:publisher,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(sim PRIVATE $<TARGET_FILE:publisher> $<TARGET_FILE:schema>
                                  $<TARGET_FILE:runtime> m)
target_link_options(sim PRIVATE
  "LINKER:--wrap=log_write,--wrap=log_error,--wrap=timer_now,--wrap=random_fraction"
  "LINKER:--wrap=invariant_failed")
add_dependencies(sim publisher)

if(PGCRIER_SANITIZE MATCHES fuzzer)
  file(GLOB targets CONFIGURE_DEPENDS fuzz/targets/*.c)
  add_custom_target(fuzzers)
  foreach(source IN LISTS targets)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(fuzz_${name} "${source}" fuzz/fuzz.c unit/fixture.c)
    target_include_directories(fuzz_${name} PRIVATE .)
    target_link_libraries(fuzz_${name} PRIVATE cli PkgConfig::TESTING)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
endif()
