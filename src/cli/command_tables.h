/* command_tables.h: every command, and look-ups in their tables. */
#pragma once
#include "cli/command.h"

extern const command *const all_commands[]; // By name, ending with null.

typedef VEC(const flag *) flag_vec;

typedef enum { EXIT_OK, EXIT_FAILED, EXIT_USAGE, EXIT_CODE_COUNT } exit_code;
extern const char *const exit_code_meanings[EXIT_CODE_COUNT];

// Each returns null if there is none of the name.
const command *find_command(const char *name);
const verb *find_verb(const command *c, const char *name);
const flag *find_flag(const flag_vec *flags, slice name);

flag_vec flags_in(const flag *const *tables, arena *mem); // `tables` may be null.

// The command's own flags and the verb's. With a null verb, those of all its verbs.
flag_vec command_flags(const command *c, const verb *v, arena *mem);

// "calve pipeline create [FLAGS] NAME". The verb may be null.
const char *usage_line(const command *c, const verb *v, arena *mem);
const char *flag_usage(const flag *f, arena *mem);       // "--mode append|replace"
const char *flag_description(const flag *f, arena *mem); // Its help, and its default.
text_vec example_lines(const command *c, arena *mem);
