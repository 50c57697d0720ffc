/* meta.h: the metadata interface: transactions over SQL that SQLite and PostgreSQL both accept.
 *
 * Promise   Once meta_commit returns OK the change survives power loss. Write transactions run one
 *           after another; a read transaction sees one moment and blocks nobody.
 * Failure   A broken UNIQUE or PRIMARY KEY is ST_EXISTS, a broken FOREIGN KEY ST_IN_USE. After any
 *           failure, end the transaction. A commit may fail with ST_UNKNOWN_OUTCOME.
 * Threads   Any; one thread at a time per transaction. Never begin a write while holding one: pass
 *           the transaction down. Keep writes short, with no file or network I/O inside.
 * SQL       Parameters are $1, $2 and so on. Use TEXT, BIGINT, BYTEA and DOUBLE PRECISION, with
 *           booleans as BIGINT; ON CONFLICT and RETURNING are fine. Text sorts by bytes.
 *
 *     SCOPED(meta_end) meta_txn *txn = NULL;
 *     TRY(meta_begin_write(store, &txn, err));
 *     TRY(meta_run(txn, SQL("DELETE FROM streams WHERE id = $1", id), err));
 *     return meta_commit(txn, err);
 */
#pragma once
#include "base/arena.h"
#include "store/meta/statement.h"

typedef struct meta_store meta_store;
typedef struct meta_txn meta_txn;

// One result row. Its accessors give 0, null or empty for SQL's NULL.
typedef struct {
    const meta_value *values;
    size_t count;
} meta_row;

typedef struct {
    meta_row *items; // So VEC_EACH works on it.
    size_t len;
} meta_rows;

MUST_USE status meta_begin_read(meta_store *store, meta_txn **out, error *err);
MUST_USE status meta_begin_write(meta_store *store, meta_txn **out, error *err);
// A write for hot paths, which may run beside others. It excludes them only from the rows that it
// has changed, and each statement sees the latest commits. So lock by changing, in a fixed order.
MUST_USE status meta_begin_rows(meta_store *store, meta_txn **out, error *err);
MUST_USE status meta_commit(meta_txn *txn, error *err);
void meta_end(meta_txn **txn); // Rolls back what was not committed. Accepts a null one.

MUST_USE status meta_run(meta_txn *txn, meta_statement statement, error *err);
// The same, and counts the rows changed: the heart of a compare-and-swap.
MUST_USE status meta_change(meta_txn *txn, meta_statement statement, int64_t *changed, error *err);
// All the rows, copied into `mem`. Page with LIMIT where there may be many.
MUST_USE status meta_query(meta_txn *txn, meta_statement statement, arena *mem, meta_rows *out,
                           error *err);
// The first column of the first row, or 0 if there is none: for counts and sums.
MUST_USE status meta_query_int(meta_txn *txn, meta_statement statement, int64_t *out, error *err);

// One statement in a transaction of its own. `changed` may be null.
MUST_USE status meta_read(meta_store *store, meta_statement statement, arena *mem, meta_rows *out,
                          error *err);
MUST_USE status meta_write(meta_store *store, meta_statement statement, int64_t *changed,
                           error *err);

// The next number, from 1, of a counter that never repeats one: for ids.
MUST_USE status meta_next_id(meta_txn *txn, const char *counter, int64_t *out, error *err);

// Brings a component's tables up to date, atomically. steps[n] is the script that leads from
// version n to n + 1; the list ends with null. Once released, a step never changes. A stored
// version beyond the list is ST_UNSUPPORTED.
MUST_USE status meta_migrate(meta_store *store, const char *component, const char *const *steps,
                             error *err);

// For a store that is not shared: while this count stays the same, what was read still holds.
uint64_t meta_count_commits(const meta_store *store);

// Whether several servers may use the store at once. The next two are only for such a store, and
// peers.h is their one caller.
bool meta_is_shared(const meta_store *store);
// Every listener, this store's too, hears `text` if the transaction commits.
MUST_USE status meta_notify(meta_txn *txn, const char *text, error *err);
// `heard` runs on a thread of the store's, with null whenever notices may have been missed. A null
// `heard` stops the listening, and waits for a call in progress.
typedef void meta_hearer(void *context, const char *text);
void meta_listen(meta_store *store, meta_hearer *heard, void *context);

void meta_close(meta_store **store);

bool row_is_null(const meta_row *row, size_t column);
int64_t row_int(const meta_row *row, size_t column);
double row_real(const meta_row *row, size_t column);
const char *row_text(const meta_row *row, size_t column);
slice row_bytes(const meta_row *row, size_t column);
