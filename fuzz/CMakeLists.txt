# targets/NAME.c becomes the libFuzzer program fuzz/NAME. Without CALVE_FUZZ the files are only
# compiled, which keeps them in step with the code and lets the linter see them.

file(GLOB targets CONFIGURE_DEPENDS targets/*.c)

if(NOT CALVE_FUZZ)
  add_library(fuzz_sources OBJECT fuzz.c shred.c ${targets})
  target_include_directories(fuzz_sources PRIVATE .)
  target_link_libraries(fuzz_sources PRIVATE calve_server calve_warnings)
  return()
endif()

# Instrumented code is slow to compile, so take only the parsers. The linker drops what they
# mention and no target reaches.
set(parsers
  base/*.c format/*.c store/log/*.c stream/put.c stream/numbering.c
  net/aws_chunked.c net/sigv4_*.c net/xml.c net/http/url.c net/http/pairs.c
  access/conditions.c access/pattern.c access/policy*.c query/sql/*.c
  delivery/key_template.c delivery/channel.c
  api/core/body_memory.c api/core/query_protocol.c api/core/shape.c api/kinesis/put_scan.c)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/src/)
file(GLOB_RECURSE parser_sources CONFIGURE_DEPENDS ${parsers})

add_library(fuzzed STATIC fuzz.c shred.c ${parser_sources})
target_include_directories(fuzzed PUBLIC . ../src ../include)
# The arena gives each allocation its own block when it sees this, and older Clangs do not set it.
target_compile_definitions(fuzzed PUBLIC __SANITIZE_ADDRESS__=1)
# Adding 0 to a null pointer, as empty slices do, is all that pointer-overflow would report.
target_compile_options(fuzzed PUBLIC
  -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow -ffunction-sections -fdata-sections)
target_link_options(fuzzed PUBLIC -fsanitize=fuzzer -Wl,--gc-sections,-z,start-stop-gc)
target_link_libraries(fuzzed PUBLIC PkgConfig::CORE PkgConfig::SERVER llhttp Threads::Threads m)

add_custom_target(fuzzers)
foreach(source IN LISTS targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzzed)
  add_dependencies(fuzzers ${name})
endforeach()
