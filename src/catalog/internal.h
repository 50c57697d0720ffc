/* internal.h: what the catalog's own files share. */
#pragma once
#include "base/pool.h"
#include "catalog/commits.h"
#include "catalog/entries.h"
#include "catalog/version_cache.h"

enum { COMMIT_LOCK_COUNT = 256 };

struct catalog_service {
    runtime *rt;
    const profile *account;
    meta_store *meta;
    object_store *objects;
    version_cache cache;
    budget parse_memory;
    ticker *sweeper;
    _Atomic bool is_closing;
    // They spare racing commits in one process the wasted file. Correctness does not need them.
    mutex commit_locks[COMMIT_LOCK_COUNT];
};

// Queries for bucket_from_row and entry_from_row start with these. States are catalog_entry_state's
// values.
#define BUCKET_COLUMNS "b.id, b.region, b.name, b.created_ms, b.has_encryption"
#define SELECT_BUCKETS "SELECT " BUCKET_COLUMNS " FROM table_buckets b "
#define SELECT_ENTRIES                                                                             \
    "SELECT " BUCKET_COLUMNS ", e.id, e.namespace_id, e.namespace_name, e.name, e.is_view, "       \
    "e.state, e.location, e.warehouse, e.metadata_location, e.managed_by, e.manager, "             \
    "e.created_ms, e.modified_ms "                                                                 \
    "FROM catalog_entries e JOIN table_buckets b ON b.id = e.bucket_id "
#define IS_LIVE "state = 0"

table_bucket bucket_from_row(const catalog_service *catalog, const meta_row *row, arena *mem);
catalog_entry entry_from_row(const catalog_service *catalog, const meta_row *row, arena *mem);
const char *entry_arn(const table_bucket *bucket, const char *id, arena *mem);
const char *entry_kind(bool is_view); // "Table" or "View", to start a message.
MUST_USE status no_such_entry(const catalog_entry *entry, error *err);

int64_t catalog_now_ms(const catalog_service *catalog);

// A listing asks for one row more than its limit. This drops that row, and says if it was there.
bool page_trim(meta_rows *rows, page_request request);

// Checks inside a transaction, so that their answers hold until it commits.
MUST_USE status bucket_must_exist(meta_txn *txn, const table_bucket *bucket, error *err);
MUST_USE status namespace_find(meta_txn *txn, const table_bucket *bucket, const char *name,
                               arena *mem, namespace_info *out, json_t **properties, error *err);
// The entry as it is now. It may be staged only if it was.
MUST_USE status entry_reload(catalog_service *catalog, meta_txn *txn, catalog_entry *entry,
                             arena *mem, error *err);
// The entry's namespace exists, which sets entry->namespace_id, and its name there is free.
MUST_USE status entry_check_name(meta_txn *txn, catalog_entry *entry, arena *mem, error *err);

MUST_USE status entry_check_writer(const catalog_entry *entry, table_writer_identity writer,
                                   error *err);

// Stores a new entry, as staged.
MUST_USE status entry_insert(catalog_service *catalog, meta_txn *txn, catalog_entry *entry,
                             arena *mem, error *err);
// Gives a staged or dropped entry its name and its metadata location.
MUST_USE status entry_activate(catalog_service *catalog, meta_txn *txn, catalog_entry *entry,
                               arena *mem, error *err);

// Whether `location` is `root` or under it, with no "." or ".." that could lead out again.
bool location_is_within(const char *location, const char *root);

// Reads and parses a metadata file into version->table or ->view, past the cache.
MUST_USE status version_read(catalog_service *catalog, const char *location, arena *mem,
                             entry_version *version, error *err);

// Writes the metadata as the entry's next file, and sets entry.metadata_location to it.
MUST_USE status version_write(catalog_service *catalog, entry_version *version, arena *mem,
                              error *err);

// Caches a version, now current, whose metadata lives in `holder`.
void version_publish(catalog_service *catalog, const entry_version *version,
                     cached_version *holder);

const char *version_stated_location(const entry_version *version); // Null without metadata.
void warn_about_schema(const catalog_service *catalog, const entry_version *version);

// Empties the warehouses of entries that are purging: see purge.c.
void purge_soon(catalog_service *catalog, const char *warehouse);
int64_t purge_sweep(void *argument); // A ticker's job. The argument is the catalog.
