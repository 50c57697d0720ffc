# Every library comes from the system. scripts/install-packages names the packages.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

pkg_check_modules(CORE REQUIRED IMPORTED_TARGET
  jansson libcrypto libzstd snappy liblz4 zlib libdeflate libbrotlidec)
pkg_check_modules(SERVER REQUIRED IMPORTED_TARGET
  libuv libnghttp2 libssl libcurl expat sqlite3)

# Distributions have added this to older versions, so the version number does not tell.
include(CheckLibraryExists)
check_library_exists(nghttp2 nghttp2_option_set_max_continuations "" HAVE_NGHTTP2_MAX_CONTINUATIONS)
if(HAVE_NGHTTP2_MAX_CONTINUATIONS)
  set_source_files_properties(src/net/http/http2.c
    PROPERTIES COMPILE_DEFINITIONS HAVE_NGHTTP2_MAX_CONTINUATIONS)
endif()

# librdkafka is loaded at first use, so the build needs only its headers.
if(CALVE_KAFKA)
  find_path(RDKAFKA_INCLUDE_DIR librdkafka/rdkafka.h)
endif()
if(CALVE_KAFKA AND RDKAFKA_INCLUDE_DIR)
  set(WITH_KAFKA ON)
  target_include_directories(PkgConfig::SERVER INTERFACE ${RDKAFKA_INCLUDE_DIR})
  set_source_files_properties(src/stream/outside/outside.c
    PROPERTIES COMPILE_DEFINITIONS CALVE_WITH_KAFKA)
else()
  message(STATUS "Building without Kafka")
endif()

# CRoaring ships no pkg-config file before version 0.3.
find_library(ROARING_LIBRARY roaring REQUIRED)
target_link_libraries(PkgConfig::CORE INTERFACE ${ROARING_LIBRARY})

# llhttp is a library on newer systems; Debian 12 and Ubuntu 22.04 ship only its sources.
find_library(LLHTTP_LIBRARY llhttp)
find_path(LLHTTP_HEADERS llhttp.h PATHS /usr/share/include/llhttp /usr/share/llhttp REQUIRED)
if(LLHTTP_LIBRARY)
  add_library(llhttp INTERFACE)
  target_link_libraries(llhttp INTERFACE ${LLHTTP_LIBRARY})
  target_include_directories(llhttp SYSTEM INTERFACE ${LLHTTP_HEADERS})
else()
  find_path(LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp REQUIRED)
  add_library(llhttp STATIC
    ${LLHTTP_SOURCES}/api.c ${LLHTTP_SOURCES}/http.c ${LLHTTP_SOURCES}/llhttp.c)
  target_include_directories(llhttp SYSTEM PUBLIC ${LLHTTP_HEADERS})
endif()
