#include "store/meta/origin.h"

static const char *const migrations[] = {
    // One row. `source` is null if a node came first, and `attempt` once nodes may start.
    "CREATE TABLE origin (one BIGINT PRIMARY KEY, source TEXT, attempt TEXT);",
    NULL,
};

typedef struct {
    const char *source;
    const char *attempt;
} origin;

// Whoever comes first sets the row.
static status propose(meta_store *meta, origin proposal, arena *mem, origin *out, error *err) {
    TRY(meta_migrate(meta, "origin", migrations, err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    meta_rows rows;
    TRY(meta_begin_write(meta, &txn, err));
    TRY(meta_run(txn,
                 SQL("INSERT INTO origin VALUES (1, $1, $2) ON CONFLICT DO NOTHING",
                     proposal.source, proposal.attempt),
                 err));
    TRY(meta_query(txn, SQL("SELECT source, attempt FROM origin"), mem, &rows, err));
    *out = (origin){row_text(rows.items, 0), row_text(rows.items, 1)};
    return meta_commit(txn, err);
}

status origin_admit_node(meta_store *meta, error *err) {
    SCOPED(arena_release) arena mem = {0};
    origin found;
    TRY(propose(meta, (origin){0}, &mem, &found, err));
    if (found.attempt)
        return fail(err, ST_IN_USE,
                    "`calve migrate` has not finished filling this database. Wait for it, or run "
                    "it again if it was interrupted");
    return OK;
}

static status change_attempt(meta_store *meta, const char *from, const char *to, error *err) {
    int64_t changed;
    TRY(meta_write(meta, SQL("UPDATE origin SET attempt = $2 WHERE attempt = $1", from, to),
                   &changed, err));
    return changed ? OK : fail(err, ST_IN_USE, "another `calve migrate` is using this database");
}

status origin_begin_migration(meta_store *meta, const char *source, uuid_text *attempt,
                              error *err) {
    SCOPED(arena_release) arena mem = {0};
    *attempt = uuid_random();
    origin found;
    TRY(propose(meta, (origin){source, attempt->text}, &mem, &found, err));
    if (!text_equal(found.source, source))
        return fail(err, ST_IN_USE, "this database is in use by %s; give --meta an empty one",
                    found.attempt ? "a migration from another data directory" : "a cluster");
    if (!found.attempt)
        return fail(err, ST_IN_USE,
                    "this data directory has been migrated into this database already. Start the "
                    "nodes, or to migrate again give an empty database and an unused prefix");
    return change_attempt(meta, found.attempt, attempt->text, err);
}

status origin_finish_migration(meta_store *meta, const uuid_text *attempt, error *err) {
    return change_attempt(meta, attempt->text, NULL, err);
}
