/* compatibility.h: whether one JSON Schema accepts every document that another does.
 *
 * The question is too hard to answer in general, so the check errs toward "no": keywords that it
 * cannot compare, such as `pattern` and `not`, must be unchanged or dropped. Its one liberty is to
 * read `oneOf` as `anyOf`.
 *
 * Threads   Any.
 */
#pragma once
#include "base/document.h"

typedef enum {
    COMPATIBILITY_NONE,
    COMPATIBILITY_DISABLED, // No further versions.
    COMPATIBILITY_BACKWARD, // The new version reads what the last one wrote.
    COMPATIBILITY_BACKWARD_ALL,
    COMPATIBILITY_FORWARD, // The last version reads what the new one writes.
    COMPATIBILITY_FORWARD_ALL,
    COMPATIBILITY_FULL, // Both.
    COMPATIBILITY_FULL_ALL,
} compatibility;

extern const char *const compatibility_names[]; // In the enum's order, ending with null.

bool compatibility_is_transitive(compatibility mode); // It looks at every earlier version.

// Both definitions have passed definition_parse. ST_INVALID names the place and the difference.
MUST_USE status compatibility_check(compatibility mode, const json_t *older, const json_t *newer,
                                    error *err);
