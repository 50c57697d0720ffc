#include "store/meta/backend.h"

#include <inttypes.h>

status meta_begin_read(meta_store *store, meta_txn **out, error *err) {
    return store->backend->begin(store, META_READS, out, err);
}

status meta_begin_write(meta_store *store, meta_txn **out, error *err) {
    return store->backend->begin(store, META_WRITES, out, err);
}

status meta_begin_rows(meta_store *store, meta_txn **out, error *err) {
    return store->backend->begin(store, META_WRITES_ROWS, out, err);
}

status meta_commit(meta_txn *txn, error *err) {
    return txn->backend->commit(txn, err);
}

void meta_end(meta_txn **txn) {
    if (*txn)
        (*txn)->backend->end(*txn);
    *txn = NULL;
}

uint64_t meta_count_commits(const meta_store *store) {
    return store->commits;
}

bool meta_is_shared(const meta_store *store) {
    return store->backend->notify != NULL;
}

status meta_notify(meta_txn *txn, const char *text, error *err) {
    return txn->backend->notify(txn, text, err);
}

void meta_listen(meta_store *store, meta_hearer *heard, void *context) {
    store->backend->listen(store, heard, context);
}

void meta_close(meta_store **store) {
    if (*store)
        (*store)->backend->close(*store);
    *store = NULL;
}

status meta_run(meta_txn *txn, meta_statement statement, error *err) {
    return txn->backend->execute(txn, statement, NULL, NULL, NULL, err);
}

status meta_change(meta_txn *txn, meta_statement statement, int64_t *changed, error *err) {
    return txn->backend->execute(txn, statement, NULL, NULL, changed, err);
}

status meta_query(meta_txn *txn, meta_statement statement, arena *mem, meta_rows *out, error *err) {
    *out = (meta_rows){0};
    return txn->backend->execute(txn, statement, mem, out, NULL, err);
}

status meta_query_int(meta_txn *txn, meta_statement statement, int64_t *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_query(txn, statement, &mem, &rows, err));
    *out = rows.len ? row_int(&rows.items[0], 0) : 0;
    return OK;
}

status meta_read(meta_store *store, meta_statement statement, arena *mem, meta_rows *out,
                 error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(store->backend->begin(store, META_READS_ONCE, &txn, err));
    return meta_query(txn, statement, mem, out, err);
}

status meta_write(meta_store *store, meta_statement statement, int64_t *changed, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(store, &txn, err));
    TRY(meta_change(txn, statement, changed, err));
    return meta_commit(txn, err);
}

status meta_next_id(meta_txn *txn, const char *counter, int64_t *out, error *err) {
    return meta_query_int(txn,
                          SQL("INSERT INTO counters (name, value) VALUES ($1, 1)"
                              " ON CONFLICT (name) DO UPDATE SET value = counters.value + 1"
                              " RETURNING value",
                              counter),
                          out, err);
}

status meta_prepare(meta_store *store, error *err) {
    static const char script[] =
        "CREATE TABLE IF NOT EXISTS components (name TEXT PRIMARY KEY, version BIGINT NOT NULL);"
        "CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);";
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(store, &txn, err));
    TRY(txn->backend->run_script(txn, script, err));
    return meta_commit(txn, err);
}

status meta_migrate(meta_store *store, const char *component, const char *const *steps,
                    error *err) {
    int64_t latest = 0;
    while (steps[latest])
        latest++;

    SCOPED(meta_end) meta_txn *txn = NULL;
    int64_t stored;
    TRY(meta_begin_write(store, &txn, err));
    TRY(meta_query_int(txn, SQL("SELECT version FROM components WHERE name = $1", component),
                       &stored, err));
    if (stored == latest)
        return OK;
    if (stored < 0 || stored > latest)
        return fail(err, ST_UNSUPPORTED,
                    "the metadata of '%s' has version %" PRId64 " and this Calve knows %" PRId64
                    " at most; use a newer Calve",
                    component, stored, latest);

    for (int64_t version = stored; version < latest; version++)
        TRY_IN(txn->backend->run_script(txn, steps[version], err), err,
               "cannot bring the metadata of '%s' to version %" PRId64, component, version + 1);
    TRY(meta_run(txn,
                 SQL("INSERT INTO components (name, version) VALUES ($1, $2)"
                     " ON CONFLICT (name) DO UPDATE SET version = $2",
                     component, latest),
                 err));
    return meta_commit(txn, err);
}

static const meta_value *value_at(const meta_row *row, size_t column) {
    INVARIANT(column < row->count);
    return &row->values[column];
}

bool row_is_null(const meta_row *row, size_t column) {
    return value_at(row, column)->type == META_NULL;
}

int64_t row_int(const meta_row *row, size_t column) {
    const meta_value *value = value_at(row, column);
    if (value->type == META_REAL)
        return (int64_t)value->real;
    return value->type == META_INT ? value->integer : 0;
}

double row_real(const meta_row *row, size_t column) {
    const meta_value *value = value_at(row, column);
    return value->type == META_REAL ? value->real : (double)row_int(row, column);
}

slice row_bytes(const meta_row *row, size_t column) {
    const meta_value *value = value_at(row, column);
    return value->type == META_TEXT || value->type == META_BYTES ? value->bytes : (slice){0};
}

const char *row_text(const meta_row *row, size_t column) {
    return (const char *)row_bytes(row, column).ptr;
}
