/* arguments.h: reads a command line by its command's tables. */
#pragma once
#include "cli/command.h"

// `words` follow the command's name and end with null. Wrong usage is ST_INVALID.
MUST_USE status arguments_parse(invocation *in, char *const *words, error *err);
