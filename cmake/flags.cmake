# Compiler and linker flags. Warnings apply to Calve's own code, through `calve_warnings`.

add_compile_definitions(_GNU_SOURCE)
add_link_options(-Wl,--as-needed)

add_library(calve_warnings INTERFACE)
target_compile_options(calve_warnings INTERFACE
  -Wall -Wextra $<$<C_COMPILER_ID:GNU>:-Wshadow=local> -Wvla -Wformat=2 -Wundef -Wstrict-prototypes -Wmissing-prototypes
  -Wimplicit-fallthrough -Wwrite-strings
  # Tables of rules name only the members that they need, and printf-like helpers pass formats on.
  -Wno-missing-field-initializers -Wno-format-nonliteral)
if(CALVE_WARNINGS_AS_ERRORS)
  target_compile_options(calve_warnings INTERFACE -Werror)
endif()

if(CALVE_SANITIZE)
  add_compile_options(-fsanitize=${CALVE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CALVE_SANITIZE})
else()
  add_compile_options(-fstack-protector-strong)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
endif()
