/* catalog.h: table buckets, their namespaces and their tables.
 *
 * Each table owns a warehouse: a bucket of the object store, named "...--table-s3", that holds its
 * files and nothing else. The database holds only the location of its current metadata file.
 * This header finds things; containers.h, entries.h and commits.h make, list and change them.
 *
 * Failure   ST_NOT_FOUND is of kind "NoSuchTableBucket", "NoSuchNamespace", "NoSuchTable" or
 *           "NoSuchView". A change to a service-managed table by anyone else is ST_INVALID, of kind
 *           "ManagedTable".
 * Memory    Results live in `mem`.
 * Threads   Any.
 */
#pragma once
#include "access/access.h"
#include "bucket/buckets.h"

typedef struct catalog_service catalog_service;

typedef struct {
    const char *id;
    const char *region;
    const char *name;
    const char *arn;
    int64_t created_ms;
    bool has_encryption_setting; // It can only be the default, but S3 Tables tells them apart.
} table_bucket;

typedef enum {
    ENTRY_LIVE,
    ENTRY_STAGED,  // Being created: it has a warehouse, and no name in its namespace yet.
    ENTRY_DROPPED, // Dropped without a purge: its files stay, and can be registered again.
    ENTRY_PURGING, // Its files are being removed.
} catalog_entry_state;

// A table or a view.
typedef struct {
    const char *id; // A UUID, the last part of the ARN. It survives a rename.
    const char *arn;
    table_bucket bucket;
    const char *namespace_id;
    const char *namespace_name;
    const char *name;
    bool is_view;
    catalog_entry_state state;

    const char *location;          // s3://WAREHOUSE, or where a registered table lives.
    const char *warehouse;         // Null for a table registered from a general purpose bucket.
    const char *metadata_location; // Null until the table has metadata.

    const char *managed_by; // The service that alone may change it, or null.
    const char *manager;    // Which of that service's resources does, such as a channel's id.
    int64_t created_ms;
    int64_t modified_ms;
} catalog_entry;

// Runs in the transaction that makes a commit take effect, and its failure is the commit's. It lets
// a writer that may have been held up for any time make sure that it is still wanted.
typedef struct {
    status (*check)(void *context, meta_txn *txn, error *err); // May be null.
    void *context;
} commit_guard;

// Who is changing a table. A zeroed one is an ordinary client.
typedef struct {
    // May change the tables that it manages. With `service` ("kinesis.amazonaws.com"), the tables
    // that it creates are managed by it until catalog_release_tables.
    const char *manager;
    const char *service;
    bool is_maintenance; // May commit to any table.
    commit_guard guard;
} table_writer_identity;

MUST_USE status catalog_open(runtime *rt, const profile *account, meta_store *meta,
                             object_store *objects, catalog_service **out, error *err);
void catalog_close(catalog_service **catalog);

// Takes arn:aws:s3tables:REGION:ACCOUNT:bucket/NAME apart, checking nothing but its form.
MUST_USE status table_bucket_arn_parse(const char *text, arena *mem, const char **region,
                                       const char **account, const char **name, error *err);

// AWS's naming rules: ST_INVALID says which is broken.
MUST_USE status table_bucket_name_check(const char *name, error *err);
MUST_USE status namespace_name_check(const char *name, error *err);
MUST_USE status table_name_check(const char *name, error *err);
// The wider rule for namespaces, tables and views in the REST catalog: capitals and hyphens too.
MUST_USE status iceberg_name_check(const char *name, error *err);

MUST_USE status catalog_get_bucket(catalog_service *catalog, const char *region, const char *name,
                                   arena *mem, table_bucket *out, error *err);

MUST_USE status catalog_get_table(catalog_service *catalog, const table_bucket *bucket,
                                  const char *namespace_name, const char *name, arena *mem,
                                  catalog_entry *out, error *err);
MUST_USE status catalog_get_table_by_id(catalog_service *catalog, const char *id, arena *mem,
                                        catalog_entry *out, error *err);
MUST_USE status catalog_get_view(catalog_service *catalog, const table_bucket *bucket,
                                 const char *namespace_name, const char *name, arena *mem,
                                 catalog_entry *out, error *err);

// The table that a warehouse belongs to, which may be staged or dropped.
MUST_USE status catalog_find_warehouse(catalog_service *catalog, const char *warehouse, arena *mem,
                                       catalog_entry *out, error *err);

// A table as policies see it: its ARN, its bucket's, and the condition keys for its names.
access_resource catalog_entry_resource(const catalog_entry *entry, arena *mem);

// Makes every table that `manager` manages an ordinary one. Doing so twice is harmless.
MUST_USE status catalog_release_tables(catalog_service *catalog, const char *manager, error *err);
