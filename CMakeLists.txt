cmake_minimum_required(VERSION 3.22)
project(calve VERSION 0.1.0 LANGUAGES C)

option(CALVE_WARNINGS_AS_ERRORS "Fail the build on any warning" OFF)
option(CALVE_BUILD_TESTS "Build the unit tests and the test drivers" OFF)
option(CALVE_KAFKA "Read from Kafka, if librdkafka's headers are found" ON)
option(CALVE_FUZZ "Build the fuzzers; needs Clang" OFF)
set(CALVE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)

include(cmake/flags.cmake)
include(cmake/dependencies.cmake)
include(cmake/listing.cmake)

# Adds a static library of every C file under the given folders of src/.
function(add_layer name)
  list(TRANSFORM ARGN PREPEND src/)
  list(TRANSFORM ARGN APPEND /*.c)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  if(NOT WITH_KAFKA)
    list(FILTER sources EXCLUDE REGEX /src/stream/outside/kafka/)
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC src include ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(${name} PRIVATE calve_warnings)
endfunction()

# Formats and tables: no server and no database.
add_layer(calve_core base format table)
target_link_libraries(calve_core PUBLIC PkgConfig::CORE Threads::Threads m)

write_bytes(src/cost/prices.json prices.inc)
add_layer(calve_server net store stream catalog bucket registry access telemetry delivery
          maintenance query cost api)
include(cmake/console.cmake)
target_link_libraries(calve_server PUBLIC calve_core PkgConfig::SERVER llhttp)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
write_listing(src/cli/commands commands.inc COMMAND_ENTRY)
write_listing(src/cli/parts parts.inc PART_ENTRY)
add_executable(calve ${cli_sources})
target_compile_definitions(calve PRIVATE CALVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(calve PRIVATE calve_server calve_warnings)

include(cmake/library.cmake)
include(cmake/install.cmake)

if(CALVE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(CALVE_BUILD_TESTS OR CALVE_FUZZ)
  add_subdirectory(fuzz)
endif()
