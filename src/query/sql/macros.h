/* macros.h: Athena's functions that DuckDB lacks or answers differently, as DuckDB macros. */
#pragma once
#include "query/sql/types.h"

#define MACRO_DIVISION "division" // Stands for the operators / and %.
#define MACRO_TEXT "calve_text"   // Takes a value, and perhaps the length to cut its text to.

// What to call in place of one of Athena's functions, or null to keep its name.
const char *macro_for_function(const char *name);

// What a value must pass through for a cast to this type to give Athena's answer; may be null.
const char *macro_before_cast(const sql_type *type, bool is_try);

void macros_append_helpers(buffer *script); // Those that every query may need.
void macros_append(buffer *script, const text_vec *names);

// An expression that gives `value`, of that type, as text in Athena's form.
void sql_append_formatted(buffer *out, const char *value, const sql_type *type);
