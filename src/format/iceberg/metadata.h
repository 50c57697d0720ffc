/* metadata.h: an Iceberg table's metadata file, format versions 1 to 3.
 *
 * Metadata is immutable: metadata_update.h makes the next version from it. Members that Calve does
 * not know are kept.
 *
 * Failure   A damaged file is ST_CORRUPT, and a later format version ST_UNSUPPORTED. Both name it.
 * Memory    Everything lives in the arena given, and takes little more than the file's size.
 * Threads   Any number of readers.
 */
#pragma once
#include "base/vec.h"
#include "format/iceberg/partition_spec.h"
#include "format/iceberg/schema_json.h"
#include "format/iceberg/snapshot.h"

enum {
    NEWEST_FORMAT_VERSION = 3,
    METADATA_MAX_BYTES = 50 << 20,
    METADATA_TREE_MAX_BYTES = 8 << 20, // Of what is parsed into a tree: the head, or a whole view.
};

typedef struct {
    int64_t timestamp_ms;
    int64_t snapshot_id;
} snapshot_log_entry;

typedef struct {
    int64_t timestamp_ms;
    const char *location;
} metadata_log_entry;

typedef struct {
    int format_version;
    const char *uuid;
    const char *location; // Without a slash at the end.
    int64_t last_sequence_number;
    int64_t last_updated_ms;
    int32_t last_column_id;
    int32_t last_partition_id;
    int64_t next_row_id; // V3.

    const schema *schema;             // The current one.
    const partition_spec *spec;       // The default one.
    const sort_order *order;          // The default one.
    const snapshot *current_snapshot; // The head of main; null if there is none.

    VEC(const schema *) schemas;
    VEC(partition_spec) specs;
    VEC(sort_order) orders;
    VEC(snapshot) snapshots; // In the order of the file, which is usually that of their commits.
    VEC(snapshot_ref) refs;
    VEC(snapshot_log_entry) snapshot_log; // What main has pointed at, oldest first.
    VEC(metadata_log_entry) metadata_log; // Earlier metadata files, oldest first.

    const json_t *properties; // An object of strings.
    // Every member of the file but the snapshots and the two logs: "statistics", for one.
    const json_t *head;
} table_metadata;

// `text` may be gzipped. `name` is the file's, for errors.
MUST_USE status metadata_parse(slice text, const char *name, arena *mem, const table_metadata **out,
                               error *err);
// Fills in all that follows from m->head and m->snapshots, and checks it. Fails with ST_INVALID.
MUST_USE status metadata_index(table_metadata *m, arena *mem, error *err);
void metadata_write(buffer *out, const table_metadata *m); // Appends.

// ST_LIMIT if this file, written from `m`, could not be read back. Null means a view.
MUST_USE status metadata_check_size(const table_metadata *m, slice file, error *err);

int64_t metadata_head_id(const table_metadata *m); // Of the head of main, or NO_SNAPSHOT.

// Each returns null if there is none.
const schema *metadata_find_schema(const table_metadata *m, int32_t id);
const partition_spec *metadata_find_spec(const table_metadata *m, int32_t id);
const sort_order *metadata_find_order(const table_metadata *m, int32_t id);
const snapshot *metadata_find_snapshot(const table_metadata *m, int64_t id);
const snapshot_ref *metadata_find_ref(const table_metadata *m, const char *name);
// The column in the newest schema that has it, so a dropped one too.
const field *metadata_find_field(const table_metadata *m, int32_t id);
const char *metadata_property(const table_metadata *m, const char *key);

// The fallback if the property is absent or not a whole number.
int64_t metadata_property_int(const table_metadata *m, const char *key, int64_t fallback);
bool metadata_property_bool(const table_metadata *m, const char *key, bool fallback);
