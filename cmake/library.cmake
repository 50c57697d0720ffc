# libcalve, and how it is installed.

include(GNUInstallDirs)

# The linker takes from the layers only what the library calls: no server and no database.
add_library(libcalve SHARED src/library/calve.c)
set_target_properties(libcalve PROPERTIES OUTPUT_NAME calve VERSION ${PROJECT_VERSION} SOVERSION 0)
target_compile_definitions(libcalve PRIVATE CALVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(libcalve PRIVATE calve_server calve_warnings)
target_link_options(libcalve PRIVATE -Wl,--exclude-libs,ALL)

# The prefix is found from the file's own place, so `cmake --install --prefix` needs no rebuild.
file(RELATIVE_PATH headers_from_libraries
     ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/calve.pc.in calve.pc @ONLY)

install(TARGETS libcalve COMPONENT library)
install(FILES include/calve.h TYPE INCLUDE COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/calve.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT library)
