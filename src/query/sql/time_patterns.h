/* time_patterns.h: the patterns of Athena's date functions, respelled for strftime and strptime. */
#pragma once
#include "query/sql/tokens.h"

bool takes_time_pattern(const token *function); // As its last argument.

// ST_UNSUPPORTED names a field that DuckDB has no match for.
MUST_USE status time_pattern_respell(const token *function, const char *pattern, buffer *out,
                                     error *err);
