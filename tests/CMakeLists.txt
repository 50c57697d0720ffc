# unit/**/NAME_test.c is a cmocka program. drivers/NAME.c is a program that the Python tests run,
# to hold one layer to an independent implementation. All may use the helpers in unit/support/.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC unit)
target_link_libraries(test_support PUBLIC calve_server calve_warnings PkgConfig::CMOCKA)

file(GLOB_RECURSE unit_tests RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit CONFIGURE_DEPENDS
     unit/*_test.c)
foreach(source IN LISTS unit_tests)
  string(REGEX REPLACE "\\.c$" "" name ${source})
  string(REPLACE "/" "_" name ${name})
  add_executable(${name} unit/${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

file(GLOB drivers CONFIGURE_DEPENDS drivers/*.c)
foreach(source IN LISTS drivers)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
endforeach()

# For tests/faults: a disk that fails, and a server with a bug that the checker must find.
add_library(disk_shim MODULE faults/programs/disk_shim.c)
target_compile_options(disk_shim PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(disk_shim PRIVATE -fno-sanitize=all)
target_link_libraries(disk_shim PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_executable(calve_late_position $<TARGET_OBJECTS:calve> faults/programs/late_position.c)
target_link_libraries(calve_late_position PRIVATE $<TARGET_PROPERTY:calve,LINK_LIBRARIES>)
target_link_options(calve_late_position PRIVATE -Wl,--wrap=table_commit)
add_dependencies(calve_late_position calve)

# Runs in the query sandbox, which leaves a sanitizer nothing to work with.
add_executable(sandbox_probe e2e/programs/sandbox_probe.c)
target_compile_options(sandbox_probe PRIVATE -fno-sanitize=all)
target_link_options(sandbox_probe PRIVATE -fno-sanitize=all)
