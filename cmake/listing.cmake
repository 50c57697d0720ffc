# Writes generated/<output> with one line "<entry>(NAME)" for each file <folder>/NAME.c, so that
# adding a command or a part of the server is adding one file.
function(write_listing folder output entry)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  set(lines "")
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    string(APPEND lines "${entry}(${name})\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${output} CONTENT "${lines}")
endfunction()

# Writes generated/<output> with a file's bytes as the items of a C array.
function(write_bytes input output)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${input})
  file(READ ${input} hex HEX)
  string(REGEX REPLACE ".." "0x\\0," bytes "${hex}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${output} CONTENT "${bytes}\n")
endfunction()
