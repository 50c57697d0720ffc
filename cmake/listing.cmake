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
