# Usage: cmake -DFOLDER=DIR -DOUTPUT=FILE.c -P embed_console.cmake
# Writes the table that src/api/console/assets.h declares, with a row for each file under DIR.
cmake_minimum_required(VERSION 3.22)

set(type_of.css "text/css; charset=utf-8")
set(type_of.html "text/html; charset=utf-8")
set(type_of.js "text/javascript; charset=utf-8")
set(type_of.svg "image/svg+xml")

file(GLOB_RECURSE paths RELATIVE ${FOLDER} ${FOLDER}/*)
set(arrays "")
set(rows "")
foreach(path IN LISTS paths)
  get_filename_component(extension ${path} LAST_EXT)
  if(NOT DEFINED type_of${extension}) # An editor's backup, say.
    continue()
  endif()
  string(MAKE_C_IDENTIFIER ${path} name)
  file(SHA256 ${FOLDER}/${path} hash)
  file(READ ${FOLDER}/${path} hex HEX)
  string(REGEX REPLACE ".." "0x\\0," bytes "${hex}")
  string(APPEND arrays "static const uint8_t ${name}[] = {${bytes}};\n")
  string(APPEND rows "    {\"${path}\", \"${type_of${extension}}\", \"\\\"${hash}\\\"\", "
                     "{${name}, sizeof ${name}}},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"api/console/assets.h\"\n\n${arrays}\n"
                     "const console_asset console_assets[] = {\n${rows}    {0},\n};\n")
