# What `cmake --install` installs beside the library, and the Debian package of it all.

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)

install(TARGETS calve)
install(PROGRAMS scripts/install-sql TYPE BIN RENAME calve-install-sql)
install(FILES packaging/calve.service DESTINATION lib/systemd/system)
install(DIRECTORY packaging/monitoring DESTINATION ${CMAKE_INSTALL_DATADIR}/calve)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS)

# Installs what `calve <arguments>` prints. It runs at install time, so a build does not pay for it.
function(install_printed name destination arguments)
  set(printed ${PROJECT_BINARY_DIR}/generated/${name})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:calve>\" ${arguments}
                                OUTPUT_FILE \"${printed}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${printed} DESTINATION ${destination})
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  set(share ${CMAKE_INSTALL_DATADIR})
  install_printed(calve.1 ${CMAKE_INSTALL_MANDIR}/man1 "man")
  install_printed(calve ${share}/bash-completion/completions "completions bash")
  install_printed(_calve ${share}/zsh/vendor-completions "completions zsh")
  install_printed(calve.fish ${share}/fish/vendor_completions.d "completions fish")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Calve project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "JSON event streams into Apache Iceberg tables")
set(CPACK_PACKAGE_DESCRIPTION
    "One program in place of a broker, a connector, a schema registry, a catalog and\n\
a maintenance job. Stock AWS SDKs and Iceberg engines need only its endpoint.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps cannot see the libraries that are loaded on first use.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 (>= 7.80), passwd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libpq5, librdkafka1, python3-venv")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${PROJECT_SOURCE_DIR}/packaging/debian/postinst ${PROJECT_SOURCE_DIR}/packaging/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
