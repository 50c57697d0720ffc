/* arguments.h: reads a command line by its command's tables, and prints them as help. */
#pragma once
#include "cli/command.h"

#include <stdio.h>

// `words` follow the command's name and end with null. Wrong usage is ST_INVALID.
MUST_USE status arguments_parse(invocation *in, char *const *words, error *err);

void arguments_print_help(const command *c, FILE *to);

// Adds "; did you mean X?" to the error if one of the known names is close to what was typed.
void suggest_name(error *err, const char *prefix, slice typed, const text_vec *known);
