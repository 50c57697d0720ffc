/* schema.h: Iceberg's types, as the tree that the shredder, Parquet and the table code all share.
 *
 * Build the tree of fields in an arena, then call schema_finish, which checks it and fills in what
 * follows from it. From then on the schema is immutable and threads may share it.
 *
 * Levels are Parquet's, for its three-level lists and maps: an optional field adds one definition
 * level, and going from a list or map to its children adds one definition and one repetition level.
 */
#pragma once
#include "base/arena.h"
#include "base/bytes.h"

enum {
    SCHEMA_MAX_DEPTH = 16, // Structs, lists and maps inside each other, the root aside.
    SCHEMA_MAX_LEAVES = 2000,
    SCHEMA_MAX_PATH_BYTES = 1024, // In a table's metadata.
    DECIMAL_MAX_PRECISION = 38,
    FIXED_MAX_LENGTH = 1 << 20,
};

typedef enum {
    TYPE_BOOLEAN,
    TYPE_INT,
    TYPE_LONG,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL,
    TYPE_DATE,           // Days since the epoch.
    TYPE_TIME,           // Microseconds since midnight.
    TYPE_TIMESTAMP,      // Microseconds since the epoch.
    TYPE_TIMESTAMPTZ,    // The same, in UTC.
    TYPE_TIMESTAMP_NS,   // V3.
    TYPE_TIMESTAMPTZ_NS, // V3.
    TYPE_STRING,
    TYPE_UUID,
    TYPE_FIXED,
    TYPE_BINARY,
    TYPE_GEOMETRY,  // V3: well-known binary.
    TYPE_GEOGRAPHY, // V3: well-known binary.
    TYPE_UNKNOWN,   // V3: a leaf that is always null, and that files do not store.
    TYPE_VARIANT,   // V3: schema_finish adds two required binary children, "metadata" and "value".
    TYPE_STRUCT,
    TYPE_LIST, // One child, "element".
    TYPE_MAP,  // Two children, "key" (required) and "value".
} type_kind;

typedef struct {
    type_kind kind;
    int32_t precision;     // Decimal.
    int32_t scale;         // Decimal.
    int32_t length;        // Fixed.
    const char *crs;       // Geometry and geography; null for the default.
    const char *algorithm; // Geography; null for the default.
} data_type;

// One value of a primitive type, which its holder knows.
typedef struct {
    bool is_null;
    union {
        int64_t integer; // Boolean (0 or 1), int, long, date, time, timestamps.
        double real;     // Float, double.
        int128 decimal;  // Unscaled.
        slice bytes;     // String, uuid, fixed, binary, geometry, geography. Borrowed.
    };
} datum;

typedef struct field field;
struct field {
    int32_t id; // 0 for the root and for a variant's children.
    const char *name;
    data_type type;
    bool required;
    const char *doc;              // May be null.
    const datum *initial_default; // V3; may be null. For a struct, not null means "{}".
    const datum *write_default;   // The same.
    field *children;
    size_t child_count;

    // Filled in by schema_finish.
    const field *parent;
    const char *path;  // Names from the root, joined by dots: "items.element.sku".
    uint8_t def_level; // The definition level at which this field is not null.
    uint8_t rep_level; // The number of lists and maps above this field.
    size_t first_leaf; // Its leaves are leaves[first_leaf] to leaves[first_leaf + leaf_count - 1].
    size_t leaf_count;
};

typedef struct {
    int32_t id;
    field root; // A required struct with no name.
    const int32_t *identifier_ids;
    size_t identifier_count;

    // Filled in by schema_finish.
    const field **leaves; // Depth first.
    size_t leaf_count;
    int32_t highest_field_id;
} schema;

// ST_INVALID for a repeated id, a repeated name among siblings or a malformed list or map; ST_LIMIT
// for too many leaves or too deep a tree. The schema must not move afterwards.
MUST_USE status schema_finish(schema *s, arena *mem, error *err);

// Engines find a table's fields by path, and cannot load one with "a.b" beside a: {b}. That is
// ST_INVALID here, though a mere file may have such a schema.
MUST_USE status schema_check_paths(const schema *s, error *err);

// Numbers every field as Iceberg does for a new table: from 1, a struct's own fields before their
// children. Call it before schema_finish.
void schema_assign_ids(schema *s);

const field *schema_find_id(const schema *s, int32_t id);         // Null if there is none.
const field *schema_find_path(const schema *s, const char *path); // Null if there is none.

// A deep copy of `from` in `mem`, ready to be changed and finished again.
schema *schema_copy(const schema *from, arena *mem);

// A finished copy with just the given fields, all that is inside them, and the structs above them.
// ST_NOT_FOUND for an id that `from` lacks.
MUST_USE status schema_select(const schema *from, const int32_t *ids, size_t id_count, arena *mem,
                              const schema **out, error *err);

static inline bool type_is_in_nanoseconds(type_kind kind) {
    return kind == TYPE_TIMESTAMP_NS || kind == TYPE_TIMESTAMPTZ_NS;
}

static inline bool type_is_timestamp(type_kind kind) {
    return kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMPTZ || type_is_in_nanoseconds(kind);
}

bool type_is_nested(type_kind kind);   // Struct, list, map or variant.
bool type_holds_bytes(type_kind kind); // Whether its datums use `bytes`.
bool type_equal(data_type a, data_type b);
const char *type_name(data_type type, arena *mem); // As Iceberg writes it: "decimal(9, 2)".
MUST_USE status type_parse(const char *name, arena *mem, data_type *out, error *err); // Primitives.
int128 decimal_largest(int32_t precision);                                            // Unscaled.
size_t decimal_stored_bytes(int32_t precision); // The fewest that hold every value.

extern const char *const geography_algorithms[]; // In Parquet's order, and then a null.

// Iceberg's order: null first, -0.0 before 0.0, NaN last, bytes unsigned.
int datum_compare(type_kind kind, datum a, datum b);
datum datum_copy(type_kind kind, datum value, arena *mem);
