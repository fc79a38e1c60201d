# Of the runtime it uses only plain C and libpq, so nothing else is linked.
add_library(pgcrier_inbox SHARED worker.c runner.c task.c link.c start.c renewer.c)
target_include_directories(pgcrier_inbox PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(pgcrier_inbox PUBLIC PkgConfig::PQ PRIVATE runtime)
target_link_options(pgcrier_inbox PRIVATE LINKER:--as-needed LINKER:--gc-sections)
set_target_properties(pgcrier_inbox PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                               PUBLIC_HEADER pgcrier_inbox.h)

file(RELATIVE_PATH PREFIX_FROM_PKGCONFIG "/${CMAKE_INSTALL_LIBDIR}/pkgconfig" "/")
configure_file(pgcrier-inbox.pc.in pgcrier-inbox.pc @ONLY)
install(TARGETS pgcrier_inbox)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/pgcrier-inbox.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
