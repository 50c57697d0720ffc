/* record_shape.h: for the commands that take --schema. */
#pragma once
#include "cli/command.h"
#include "format/json/json_schema.h"

// Reads a file of JSON Schema. *out lasts as long as the invocation.
MUST_USE status schema_file_load(invocation *in, const char *path, record_schema *out, error *err);

void warn_of_dropped_keys(const text_vec *keys); // On standard error. An empty key means "others".
