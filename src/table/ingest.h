/* ingest.h: one batch of JSON rows into one commit, by docs/records.md. Channels, `calve write` and
 * libcalve all write through it.
 *
 * The batch is never held here, so the caller must be able to give it again:
 *
 *     do {
 *         forget the rejections so far, and go back to the batch's first record;
 *         while (there are records && !ingest_has_enough(in))
 *             ingest_add_record(in, record);
 *         TRY(ingest_commit(in, &request, &outcome, err));
 *     } while (!outcome.is_committed);
 *
 * One pass is the rule. More are needed when the schema must grow, or when another writer has
 * changed it. Only the last pass counts: its rows are committed, and its rejections stand. A pass
 * need not have the very records of the one before it.
 *
 * Promise   New columns are committed together with the rows that need them. An inferred long that
 *           meets a fraction is widened first, in a commit of its own, where widen.h allows it.
 * Failure   As table_commit, except for "SchemaChanged". After a failure, only close the ingest.
 * Threads   One at a time.
 * Memory    A table writer's, and a few MiB. All that the options point to outlives the ingest.
 */
#pragma once
#include "format/json/json_schema.h"
#include "format/json/shredder.h"
#include "table/commit.h"
#include "table/sort_terms.h"

typedef struct {
    const runtime *rt;
    catalog_client *catalog;
    table_name name;
    const loaded_table *table; // As last loaded; it may be stale.
    bool replaces;             // The rows take the place of all that the table holds.
    bool removes_unused_files; // Those that no commit can have named. Never for a remote table.

    // May be null. Its rules apply. With `evolving`, its columns that the table lacks are added, as
    // optional ones, and an int or a float is promoted where it has a long or a double.
    const record_schema *declared;
    bool evolving; // Unknown keys become columns. Otherwise they are dropped and counted.
    bool strict_aws;
    // Each file's rows are sorted by those of these that the table has. Partitions go uncounted.
    sort_terms sort;

    void (*reject)(void *context, const rejection *bad);
    bool (*before_large)(void *context); // May be null. This and the next as in shred_output.
    size_t max_row_bytes;
    void *context;

    size_t memory_bytes; // For the table writer. 0 for its default.
} ingest_options;

typedef struct ingest ingest;

MUST_USE status ingest_open(const ingest_options *options, ingest **out, error *err);

// A failure in these is reported by ingest_commit.
void ingest_add_record(ingest *in, slice record);
void ingest_add_chunk(ingest *in, const json_chunk *chunk);

// Whether this pass has no use for more records: it has failed, or will be repeated anyway. More
// may be added all the same.
bool ingest_has_enough(const ingest *in);

// False while the pass only looks at the rows, or is sure to be repeated.
bool ingest_is_writing(const ingest *in);

// Of this pass. Rows are the good and the bad; they are counted only while it is writing.
uint64_t ingest_row_count(const ingest *in);
size_t ingest_partition_count(ingest *in); // Writes out the rows in hand, so ask between runs.

// All of it lasts until the ingest is closed.
typedef struct {
    bool is_committed; // If not, nothing else is set, and the next pass has begun.
    uint64_t good_rows;
    uint64_t bad_rows;
    uint64_t file_bytes;
    json_t *unknown_keys; // Counts by path, as from shredder_take_unknown_keys.
    text_vec added_columns;
    text_vec widened_columns;
    loaded_table table;
} ingest_outcome;

// Stores the pass's last files now, so that the commit is quick. No more records may be added.
MUST_USE status ingest_store(ingest *in, error *err);

// Ends the pass. Of `request`, set only the properties, the summary, the precondition with its
// context, latest, max_attempts and snapshot_id. With no good rows, it adds an empty snapshot.
MUST_USE status ingest_commit(ingest *in, const commit_request *request, ingest_outcome *out,
                              error *err);

// Whether a commit has, or may have, taken effect.
bool ingest_may_have_committed(const ingest *in);

void ingest_close(ingest **in); // Clears *in and accepts a null one.
