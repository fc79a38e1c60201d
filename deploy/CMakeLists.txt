add_executable(demo EXCLUDE_FROM_ALL demo.c)
target_link_libraries(demo PRIVATE PkgConfig::PQ PkgConfig::RDKAFKA)

add_custom_command(
  OUTPUT pgcrier.1 pgcrier.bash
  COMMAND pgcrier help man >pgcrier.1
  COMMAND pgcrier help bash >pgcrier.bash
  DEPENDS pgcrier)
add_custom_target(manual ALL DEPENDS pgcrier.1 pgcrier.bash)

install(FILES "${CMAKE_CURRENT_BINARY_DIR}/pgcrier.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/pgcrier.bash" RENAME pgcrier
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(FILES pgcrier.service DESTINATION lib/systemd/system)
install(FILES ../README.md ../LICENSE ../CHANGELOG.md DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(FILES pgcrier.yaml alerts.yaml dashboard.json DESTINATION "${CMAKE_INSTALL_DOCDIR}/deploy")
install(DIRECTORY examples DESTINATION "${CMAKE_INSTALL_DOCDIR}/deploy")
install(DIRECTORY ../docs DESTINATION "${CMAKE_INSTALL_DOCDIR}")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The pgcrier authors")
set(CPACK_PACKAGE_DESCRIPTION "A sidecar that needs no replication slot, no JVM and no client library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
