/* commits.h: creating, loading and changing the metadata of tables and views.
 *
 * Promise   A metadata file is durable before anything points at it, and the pointer moves by
 *           compare-and-swap. So of two racing commits, the second is checked against the first.
 * Failure   As in catalog.h and format/iceberg/metadata_update.h. After ST_UNKNOWN_OUTCOME the
 *           commit may have happened; after any other failure it has not.
 * Memory    Results last until `mem` is released, which must be before the catalog is closed.
 * Threads   Any.
 */
#pragma once
#include "catalog/catalog.h"
#include "format/iceberg/metadata.h"

// An entry with the metadata that it points at: a table's or a view's, if it has any.
typedef struct {
    catalog_entry entry;
    const table_metadata *table;
    const json_t *view;
} entry_version;

typedef struct {
    const table_bucket *bucket;
    const char *namespace_name;
    const char *name;
    bool is_view;
    table_writer_identity writer;
    const json_t *tags; // May be null.
} new_entry;

// Reads the metadata that version->entry points at. A table that has none yet is ST_INVALID.
MUST_USE status catalog_load(catalog_service *catalog, entry_version *version, arena *mem,
                             error *err);

// The same for a file that a client proposes: ST_INVALID if it is missing or damaged, or if it
// places the table outside the entry's location.
MUST_USE status catalog_inspect(catalog_service *catalog, entry_version *version, arena *mem,
                                error *err);

// `definition` is the REST specification's CreateTableRequest or CreateViewRequest. A table may
// have none, and then has no metadata until catalog_set_metadata_location.
MUST_USE status catalog_create(catalog_service *catalog, const new_entry *wanted,
                               const json_t *definition, arena *mem, entry_version *out,
                               error *err);

// Reserves a warehouse for a table that a later commit, with "assert-create", makes real. If none
// comes within a week, the warehouse is purged. `definition` may be null.
MUST_USE status catalog_stage(catalog_service *catalog, const new_entry *wanted,
                              const json_t *definition, arena *mem, entry_version *out, error *err);

// The entry that a commit with "assert-create" is for: the table that has the name already, else
// the staged one that its "set-location" names, else a newly staged one.
MUST_USE status catalog_find_staged(catalog_service *catalog, const new_entry *wanted,
                                    const json_t *updates, arena *mem, catalog_entry *out,
                                    error *err);

typedef struct {
    entry_version version;      // Its entry says what to change. Afterwards it is the outcome.
    const json_t *requirements; // Arrays; either may be null.
    const json_t *updates;
} entry_commit;

// Commits to all of the entries or to none.
MUST_USE status catalog_commit(catalog_service *catalog, table_writer_identity writer,
                               entry_commit *commits, size_t count, arena *mem, error *err);

// The location that a table would own if this file, LOCATION/metadata/NAME, were registered.
MUST_USE status location_of_metadata_file(const char *metadata_location, arena *mem,
                                          const char **out, error *err);

// Gives a name to metadata that exists already, in the warehouse of a table that was dropped from
// the same bucket, or in a general purpose bucket. A location that overlaps another table's is
// ST_INVALID. The caller must first have checked that its client may use all of that location.
MUST_USE status catalog_register(catalog_service *catalog, const new_entry *wanted,
                                 const char *metadata_location, arena *mem, entry_version *out,
                                 error *err);

// What to tell the owner of a table with this schema, or null: AWS's catalogs hide tables that have
// capitals in a column's name.
const char *schema_warning(const schema *s, arena *mem);
