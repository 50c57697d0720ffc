/* conditions.h: the Condition element of a policy statement. */
#pragma once
#include "access/pattern.h"
#include "base/document.h"

// Policies may give one value or a list of them. These read both.
size_t policy_value_count(const json_t *values);
const json_t *policy_value(const json_t *values, size_t index);

// ST_INVALID for an operator, a key or a value that cannot be evaluated.
MUST_USE status conditions_check(const json_t *conditions, error *err);
MUST_USE status condition_check_key(const char *key, error *err);

// These expect checked conditions, or null for none. `variables` is as in pattern_matches.
bool conditions_hold(const json_t *conditions, const fact_source *facts,
                     const fact_source *variables);
bool conditions_fix_the_caller(const json_t *conditions); // So that Principal "*" is not public.
