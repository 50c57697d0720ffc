/* suggestions.h: what to tell someone who has mistyped a name. */
#pragma once
#include "base/vec.h"

// Adds "; did you mean X?" to the error if one of the known names is close to what was typed.
void suggest_name(error *err, const char *prefix, slice typed, const text_vec *known);

const char *alternatives(const text_vec *names, arena *mem); // "a, b or c"
