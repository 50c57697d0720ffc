/* pattern.h: the text in policies: wildcards, and variables such as ${aws:username}. */
#pragma once
#include "base/buffer.h"

// What is known about a request. `find` gives a condition key's value, or null if it is absent.
typedef struct {
    const char *(*find)(void *context, const char *key);
    void *context;
} fact_source;

typedef enum {
    MATCH_EXACT,
    MATCH_FOLDED,          // Ignoring ASCII case.
    MATCH_WILDCARD,        // * is any run of characters, and ? any one.
    MATCH_WILDCARD_FOLDED, // Both.
} match_style;

// A variable's value is always literal, and a pattern with an absent variable matches nothing.
// With null `variables`, "${" is ordinary text.
bool pattern_matches(const char *pattern, const char *text, match_style style,
                     const fact_source *variables);

typedef enum { REACHES_SOME, REACHES_ALL } prefix_reach;

// Whether a wildcard pattern matches some, or all, of the texts that start with `prefix`.
bool pattern_reaches_under(const char *pattern, const char *prefix, prefix_reach reach,
                           const fact_source *variables);

// Whether any of the wildcard patterns, which end with null, matches, ignoring case.
bool patterns_include(const char *const *patterns, const char *text);

// Calls `check` with the key of each variable. An unclosed one is ST_INVALID.
MUST_USE status pattern_check_variables(const char *pattern,
                                        status (*check)(const char *key, error *err), error *err);
