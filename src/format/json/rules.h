/* rules.h: what records must obey beyond their Iceberg schema.
 *
 * Rules name fields by path, so they apply to any schema that has those fields, whatever its ids.
 * A rule for a path that the schema lacks has no effect.
 */
#pragma once
#include "base/vec.h"

// An inferred column at the root. It holds, as JSON text, the keys that could not become columns.
#define EXTRA_COLUMN "_extra"

enum { INFERRED_MAX_COLUMNS = 500, INFERRED_MAX_NAME_BYTES = 255 };

typedef enum {
    EPOCH_ANY, // The one unit that puts the number between 1990 and 2100.
    EPOCH_SECONDS,
    EPOCH_MILLISECONDS,
    EPOCH_MICROSECONDS,
    EPOCH_NANOSECONDS,
} epoch_unit;

typedef struct {
    const char *path;  // As in field.path.
    const char *key;   // The key as the JSON Schema spells it; null if that is the field's name.
    slice_vec allowed; // For a string column, the values of its `enum`; empty for any.
    epoch_unit unit;   // Of numbers in a timestamp column.
    bool json_text;    // A string column that holds JSON text, so strings keep their quotes.
    bool inferred;     // Its type came from the data, so it takes no value of another JSON type.
} field_rule;

typedef VEC(field_rule) field_rules; // Lives in an arena. If a path repeats, its last rule holds.

// Spark refuses SELECT * on a table that has a column named like one of Iceberg's metadata columns.
static inline bool key_is_reserved_at_root(slice key) {
    static const char *const names[] = {
        EXTRA_COLUMN, "_file",      "_pos",    "_deleted",
        "_spec_id",   "_partition", "_row_id", "_last_updated_sequence_number",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (slice_equal_folded(key, slice_text(names[i])))
            return true;
    }
    return false;
}

// Whether inference may make a column of this key.
static inline bool key_can_name_column(slice key, bool at_root) {
    return key.len > 0 && key.len <= INFERRED_MAX_NAME_BYTES && !memchr(key.ptr, 0, key.len) &&
           !(at_root && key_is_reserved_at_root(key));
}
