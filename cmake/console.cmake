# Builds the files of console/assets/ into the server.
set(console_folder ${PROJECT_SOURCE_DIR}/console/assets)
set(console_source ${PROJECT_BINARY_DIR}/generated/console_assets.c)
file(GLOB_RECURSE console_files CONFIGURE_DEPENDS ${console_folder}/*)

# The listing changes when a file is removed, which no remaining file's time would show.
file(CONFIGURE OUTPUT ${console_source}.list CONTENT "${console_files}")
add_custom_command(
  OUTPUT ${console_source}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${console_folder} -DOUTPUT=${console_source} -P
          ${CMAKE_CURRENT_LIST_DIR}/embed_console.cmake
  DEPENDS ${console_files} ${console_source}.list ${CMAKE_CURRENT_LIST_DIR}/embed_console.cmake
  COMMENT "Embedding the console"
  VERBATIM)
target_sources(calve_server PRIVATE ${console_source})
