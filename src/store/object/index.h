/* index.h: the index of Calve's own objects, in the metadata. It alone decides what exists.
 *
 * Two backends stand on it, and differ only in where the bytes go: local.h and backed.h. Each
 * version of an object has a random id, and a path that means something to its backend.
 */
#pragma once
#include "base/digest.h"
#include "base/runtime.h"
#include "store/meta/meta.h"
#include "store/object/object_store.h"

enum { OBJECT_ID_BYTES = 16 };

// The struct of either backend begins with this.
typedef struct {
    object_store base;
    runtime *rt;
    meta_store *meta;
} indexed_store;

typedef struct {
    const char *bucket;
    object_info info;
    const char *id;
    const char *path;
} index_entry;

MUST_USE status index_migrate(meta_store *meta, error *err);

MUST_USE status index_find(meta_store *meta, object_name name, arena *mem, index_entry *out,
                           error *err);
// The same, and nobody else changes the entry until the transaction ends.
MUST_USE status index_lock(meta_txn *txn, object_name name, arena *mem, index_entry *out,
                           error *err);
MUST_USE status index_check_etag(const index_entry *entry, const char *etag, error *err);

// Unless it `replaces` an entry: ST_EXISTS if another transaction has taken the key meanwhile.
MUST_USE status index_put(meta_txn *txn, const index_entry *entry, bool replaces, error *err);
// Deletes an entry, and gives its name, id and path. The id is null if there was none.
MUST_USE status index_take(meta_txn *txn, object_name name, arena *mem, index_entry *out,
                           error *err);
// Of one bucket, or with null of any.
MUST_USE status index_has_objects(meta_txn *txn, const char *bucket, bool *out, error *err);

// Visits every entry, a page at a time, holding no transaction meanwhile.
typedef status index_visitor(void *context, const index_entry *entry, error *err);
MUST_USE status index_visit(meta_store *meta, index_visitor *visit, void *context, error *err);

// For an object_backend's table.
MUST_USE status index_head(object_store *store, object_name name, arena *mem, object_info *out,
                           error *err);
MUST_USE status index_list(object_store *store, const object_query *query, arena *mem,
                           object_page *out, error *err);
MUST_USE status index_relabel(object_store *store, object_name name, const char *attribute,
                              const char *value, error *err);

// draft.c: names, and a version that is being written.

MUST_USE status index_check_bucket(const char *bucket, error *err);
// Whether the key, as a path, means the same on every file system and in every store.
bool index_is_plain_key(const char *key);

typedef struct {
    arena mem;
    index_entry entry; // Whole once it is sealed, but for its path and its time.
    bool if_absent;
    const char *if_match;
    object_name while_present;
    bool skip_md5;
    hasher md5;
} draft;

// Checks the name. Release the draft's arena whether or not this succeeds.
MUST_USE status draft_start(draft *d, object_name name, const object_options *options, error *err);
object_name draft_name(const draft *d);
void draft_add(draft *d, slice bytes);
void draft_seal(draft *d, const object_seal *seal);
// The conditions on other things, which then hold until the transaction ends.
MUST_USE status draft_check_guards(draft *d, const object_seal *seal, meta_txn *txn, error *err);
// Holds the write's conditions against the result of looking for its key.
MUST_USE status draft_check(const draft *d, status found, const index_entry *old, error *err);
MUST_USE status draft_refuse_as_ended(const draft *d, error *err);
