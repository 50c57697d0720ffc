/* loader.h: JSON rows straight into a table, with no stream: `calve write` and libcalve.
 *
 * It holds the rows that it is given until a commit, and makes the table if that is missing. A load
 * that makes its table lets the schema grow until it ends, unless the columns are declared.
 *
 * Promise   A commit is all or nothing. With a load id, input that the table already holds is
 *           skipped. No file of the table is ever deleted.
 * Failure   As ingest.h. After a failed commit the rows are still held: try again, or discard them.
 *           After ST_UNKNOWN_OUTCOME trying again doubles nothing, and no row can be added until
 *           then.
 * Threads   One at a time.
 * Memory    A chunk_spool's and an ingest's. All that the options point to outlives the loader.
 */
#pragma once
#include "table/ingest.h"
#include "table/layout.h"

typedef enum {
    CREATE_OFF,    // The table must exist.
    CREATE_TABLE,  // It is made if it is missing, with its namespace.
    CREATE_UPDATE, // And new keys become columns.
} create_mode;

// Rows may be read more than once for a commit (ingest.h), so rejections are provisional.
typedef struct {
    void (*add)(void *context, const char *source, const rejection *bad);
    // Called once those added are certain, always before their commit. Its failure stops that.
    status (*confirm)(void *context, error *err);
    status (*forget)(void *context, error *err); // Those added since the last commit.
    void *context;
    bool are_fatal; // `confirm` fails if there is any, so there is no need to read on.
} bad_row_handler;

typedef struct {
    const runtime *rt;
    catalog_client *catalog;
    table_name name;
    create_mode create;
    const record_schema *declared; // May be null.
    partition_terms partitioning;  // Of a new table. One that exists must agree, if any is given.
    json_t *properties;            // May be null. Set with the first commit.
    bool replaces;                 // The first commit takes the place of the table's rows.
    const char *load_id;           // May be null.
    bad_row_handler bad_rows;
} loader_options;

// Sets "create", "schema" (its text), or adds a "partition" or a "property" (KEY=VALUE), in `mem`.
MUST_USE status loader_option_set(loader_options *options, const char *name, const char *value,
                                  arena *mem, error *err);

typedef struct {
    bool made_table;
    bool is_evolving;
    uint64_t skipped_bytes; // Of input that an earlier run committed.
    uint64_t commit_count;
    uint64_t good_rows;
    uint64_t bad_rows;
    text_vec added_columns;
    text_vec widened_columns;
    json_t *dropped_keys; // Counts by path.
} load_report;

typedef struct loader loader;

MUST_USE status loader_open(const loader_options *options, loader **out, error *err);

// Takes from the front of the chunk what an earlier run committed. Call it before loader_add.
// ST_INVALID if the input is not that run's.
MUST_USE status loader_skip_committed(loader *l, json_chunk *chunk, error *err);

// `source` names the input for bad rows, and must last until the next commit.
MUST_USE status loader_add(loader *l, const char *source, const json_chunk *chunk, error *err);

// With no rows it commits nothing, except that a replace with no good row is ST_INVALID. So is an
// input that is shorter than what its load id has committed.
MUST_USE status loader_commit(loader *l, error *err);

// What a loader holds at one moment between two commits.
typedef struct {
    uint64_t spooled_bytes;
    bool has_rows;
} loader_holding;

// These three are not for a load with an id.
loader_holding loader_held(const loader *l);
void loader_take_back(loader *l, loader_holding before); // The rows added since.
void loader_discard(loader *l);                          // All the rows held.

void loader_set_bad_rows_fatal(loader *l, bool are_fatal);
const load_report *loader_report(const loader *l); // Of what has been committed.
void loader_close(loader **l);                     // Clears *l and accepts a null one.
