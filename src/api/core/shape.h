/* shape.h: an operation's input rules, as data.
 *
 * The dispatcher checks the decoded input against them before the handler runs, so a handler may
 * trust each member's type, presence and bounds. Strings hold no NUL. Members that are null are
 * removed; members that no rule names are left for the handler.
 *
 *     static const shape create_stream_input[] = {
 *         {"StreamName", SHAPE_STRING, .required = true, .min = 1, .max = 128, .pattern = NAME},
 *         {"ShardCount", SHAPE_INT, .min = 1},
 *         {"Tags", SHAPE_MAP, .item = &(const shape){.type = SHAPE_STRING, .max = 256}},
 *         {0},
 *     };
 */
#pragma once
#include "base/document.h"

typedef enum {
    SHAPE_STRING = 1,
    SHAPE_INT,
    SHAPE_REAL,
    SHAPE_BOOL,
    SHAPE_TIMESTAMP, // Whatever the wire form, the handler sees an integer of epoch milliseconds.
    SHAPE_BLOB,      // The handler sees base64 text.
    SHAPE_STRUCT,
    SHAPE_LIST,
    SHAPE_MAP,
    SHAPE_ANY,
} shape_type;

typedef struct shape shape;
struct shape {
    const char *name;
    shape_type type;
    bool required;
    int64_t min; // An integer's value, or a length in characters or items. Integers are never
    int64_t max; // negative unless `min` is. A `max` of 0 means no bound.
    const char *pattern;        // POSIX extended, for the whole string.
    const char *const *choices; // An enum's values, ending with null.
    const shape *members;       // A struct's, ending with {0}.
    const shape *item;          // A list's items, or a map's values.
    bool is_private;            // Error messages leave the value out.
    const char *unsupported;    // Not null: the member is refused when given, with this reason.
};

// Keeps compiled patterns. Any thread may use it.
typedef struct shape_checker shape_checker;

shape_checker *shape_checker_open(void);
void shape_checker_close(shape_checker **checker);

// Checks `input` and brings it to the forms above. With `from_text`, numbers and booleans may
// arrive as strings and a list as its one item, as they do in queries and forms. Fails with
// ST_INVALID, of kind "Serialization" for a wrong type or "Validation" for broken constraints,
// which it lists in AWS's words; or with ST_UNSUPPORTED.
MUST_USE status shape_check(shape_checker *checker, const shape *members, json_t *input,
                            bool from_text, error *err);
