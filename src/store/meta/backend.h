/* backend.h: what a database must provide to stand behind meta.h.
 *
 * A backend's store and transaction structs begin with these two.
 */
#pragma once
#include "store/meta/meta.h"

typedef enum {
    META_READS,
    META_READS_ONCE, // One statement, which is a moment by itself.
    META_WRITES,
    META_WRITES_ROWS,
} meta_intent;

typedef struct {
    status (*begin)(meta_store *store, meta_intent intent, meta_txn **out, error *err);
    // `rows` and `changed` may be null. Rows go into `mem`.
    status (*execute)(meta_txn *txn, meta_statement statement, arena *mem, meta_rows *rows,
                      int64_t *changed, error *err);
    status (*run_script)(meta_txn *txn, const char *script, error *err); // Several statements.
    status (*commit)(meta_txn *txn, error *err);
    void (*end)(meta_txn *txn);
    void (*close)(meta_store *store);
    // Both null for a store that only one server uses.
    status (*notify)(meta_txn *txn, const char *text, error *err);
    void (*listen)(meta_store *store, meta_hearer *heard, void *context);
} meta_backend;

struct meta_store {
    const meta_backend *backend;
    _Atomic uint64_t commits; // A store that only one server uses counts each before it returns.
};

struct meta_txn {
    const meta_backend *backend;
};

// Makes the tables that meta.h itself needs. A backend calls it once it is open.
MUST_USE status meta_prepare(meta_store *store, error *err);
