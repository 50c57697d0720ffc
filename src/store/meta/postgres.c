// A pool of connections, and the transactions that run on them.
//
// Each write first counts itself in its connection's row of `commit_witnesses`. If the reply to its
// COMMIT is lost, another connection waits for that row's lock and reads the count. Asking for the
// transaction's status by its id would not do: after a crash or a failover, the id of a transaction
// that left no trace is given to another.
#include "store/meta/postgres.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sync.h"
#include "store/meta/backend.h"
#include "store/meta/postgres/dialect.h"
#include "store/meta/postgres/listener.h"

// The key is "calve" in ASCII.
#define TAKE_WRITE_LOCK "SELECT pg_advisory_xact_lock(426836260453)"

enum { SETTLE_PATIENCE_MS = 10000, SETTLE_PAUSE_MS = 100 };

// Each kind of transaction has a share of the connections, so that none starves another, and a
// write can always get one to read beside it. With one writer to a node, a node that freezes has
// only one place in the queue for the cluster's lock.
typedef enum { LANE_READS, LANE_WRITES, LANE_ROWS, LANE_COUNT } lane;
static const int lane_widths[LANE_COUNT] = {[LANE_READS] = 10, [LANE_WRITES] = 1, [LANE_ROWS] = 8};

static const struct {
    lane lane;
    const char *begin;
} ways[] = {
    [META_READS] = {LANE_READS, "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"},
    [META_READS_ONCE] = {LANE_READS, NULL},
    [META_WRITES] = {LANE_WRITES, "BEGIN"},
    [META_WRITES_ROWS] = {LANE_ROWS, "BEGIN"},
};

typedef struct postgres_store postgres_store;

// A connection serves one transaction at a time, so it is that transaction too.
typedef struct {
    meta_txn txn;
    postgres_store *store;
    pg_session *session; // Null until it is needed.
    uuid_text witness;   // New with each session.
    int64_t write_count;

    meta_intent intent;
    bool has_begun; // BEGIN travels with the first statement.
    bool is_witnessed;
} connection;

struct postgres_store {
    meta_store base;
    pg_server server;
    pg_listener *listener;

    mutex lock;
    condition lane_freed[LANE_COUNT];
    int lane_use[LANE_COUNT];
    VEC(connection *) idle;
};

// ---- The pool ----

static status take_connection(postgres_store *store, lane wanted, connection **out, error *err) {
    int64_t deadline_ms = monotonic_ms() + PG_PATIENCE_MS;
    LOCK_SCOPE(&store->lock);
    while (store->lane_use[wanted] == lane_widths[wanted]) {
        if (monotonic_ms() >= deadline_ms)
            return fail(err, ST_UNAVAILABLE, "the metadata database is not keeping up");
        condition_wait_until(&store->lane_freed[wanted], &store->lock, deadline_ms);
    }
    store->lane_use[wanted]++;
    *out = store->idle.len ? store->idle.items[--store->idle.len] : NEW(connection);
    return OK;
}

static void hand_back(connection *c) {
    postgres_store *store = c->store;
    lane used = ways[c->intent].lane;
    LOCK_SCOPE(&store->lock);
    VEC_PUSH(&store->idle, c);
    store->lane_use[used]--;
    condition_signal(&store->lane_freed[used]);
}

static status reconnect(connection *c, error *err) {
    pg_disconnect(&c->session);
    c->witness = uuid_random();
    return pg_connect(&c->store->server, &c->session, err);
}

// ---- Statements ----

// Runs the batch's one statement behind whatever the transaction has yet to send.
static status send_with_prelude(connection *c, pg_batch batch, bool needs_witness, error *err) {
    meta_statement witness =
        SQL("INSERT INTO commit_witnesses VALUES ($1, $2, now())"
            " ON CONFLICT (id) DO UPDATE SET write_count = $2, written_at = now()",
            c->witness.text, c->write_count);
    meta_statement statements[3];
    size_t count = 0;
    if (!c->has_begun && ways[c->intent].begin)
        statements[count++] = SQL(ways[c->intent].begin);
    if (needs_witness && !c->is_witnessed)
        statements[count++] = witness;
    statements[count++] = batch.statements[0];
    batch.statements = statements;
    batch.count = count;
    return pg_run(c->session, batch, err);
}

static status send_first(connection *c, pg_batch batch, bool needs_witness, error *err) {
    if (c->session) {
        status result = send_with_prelude(c, batch, needs_witness, err);
        // It may have been closed while it lay in the pool, and there is nothing yet to undo.
        if (pg_session_state(c->session) != PG_CLOSED)
            return result;
    }
    TRY(reconnect(c, err));
    return send_with_prelude(c, batch, needs_witness, err);
}

static status run(connection *c, pg_batch batch, bool needs_witness, error *err) {
    status result = c->has_begun ? send_with_prelude(c, batch, needs_witness, err)
                                 : send_first(c, batch, needs_witness, err);
    c->has_begun = c->session != NULL;
    c->is_witnessed |= needs_witness;
    return result;
}

static status execute(meta_txn *txn, meta_statement statement, arena *mem, meta_rows *rows,
                      int64_t *changed, error *err) {
    connection *c = (connection *)txn;
    pg_batch batch = {&statement, 1, .mem = mem, .rows = rows, .changed = changed};
    status result = run(c, batch, ways[c->intent].lane != LANE_READS, err);
    if (result.code == ST_IO)
        error_prefix(err, "%s", statement.sql);
    return result;
}

// A migration may have a large index to build.
static status run_script(meta_txn *txn, const char *script, error *err) {
    SCOPED(arena_release) arena mem = {0};
    TRY(meta_run(txn, SQL("SET LOCAL statement_timeout = '1h'"), err));
    text_vec statements = pg_split_script(script, &mem);
    VEC_EACH (sql, &statements) {
        pg_batch batch = {PG_STATEMENTS(SQL(*sql)), .patience_ms = HOUR_MS + PG_PATIENCE_MS};
        TRY(run((connection *)txn, batch, true, err));
    }
    return OK;
}

// Without a witness, a transaction that only notifies does not wait for the disk.
static status notify(meta_txn *txn, const char *text, error *err) {
    meta_statement statement = SQL("SELECT pg_notify('" PG_NOTICE_CHANNEL "', $1)", text);
    return run((connection *)txn, (pg_batch){&statement, 1}, false, err);
}

// ---- Transactions ----

static status begin(meta_store *base, meta_intent intent, meta_txn **out, error *err) {
    postgres_store *store = (postgres_store *)base;
    connection *c = NULL;
    TRY(take_connection(store, ways[intent].lane, &c, err));
    c->txn.backend = base->backend;
    c->store = store;
    c->write_count += ways[intent].lane != LANE_READS;
    c->intent = intent;
    c->has_begun = false;
    c->is_witnessed = false;
    *out = &c->txn;
    status begun = intent == META_WRITES ? meta_run(*out, SQL(TAKE_WRITE_LOCK), err) : OK;
    if (failed(begun))
        meta_end(out);
    return begun;
}

// A change, even to the same value, waits for the transaction that holds the row to end.
static status ask_witness(connection *c, const char *witness, bool *was_committed, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    meta_statement question = SQL("INSERT INTO commit_witnesses AS w VALUES ($1, 0, now())"
                                  " ON CONFLICT (id) DO UPDATE SET write_count = w.write_count"
                                  " RETURNING write_count",
                                  witness);
    TRY(reconnect(c, err));
    TRY(pg_run(c->session, (pg_batch){&question, 1, .mem = &mem, .rows = &rows}, err));
    *was_committed = rows.len && row_int(rows.items, 0) == c->write_count;
    return OK;
}

static status settle(connection *c, error *err) {
    uuid_text witness = c->witness;
    int64_t deadline_ms = monotonic_ms() + SETTLE_PATIENCE_MS;
    bool was_committed = false;
    while (failed(ask_witness(c, witness.text, &was_committed, err))) {
        if (monotonic_ms() >= deadline_ms)
            return fail(err, ST_UNKNOWN_OUTCOME, "the change may or may not have been made: %s",
                        err->text);
        sleep_ms(SETTLE_PAUSE_MS);
    }
    if (was_committed)
        return OK;
    return fail(err, ST_UNAVAILABLE,
                "the connection to the metadata database was lost, and nothing was changed");
}

static status commit(meta_txn *txn, error *err) {
    connection *c = (connection *)txn;
    if (!c->has_begun)
        return OK;
    // PostgreSQL would roll it back, and call that a success.
    if (pg_session_state(c->session) != PG_IN_TRANSACTION)
        return fail(err, ST_UNAVAILABLE, "a metadata transaction has failed and cannot commit");
    status result = pg_run(c->session, (pg_batch){PG_STATEMENTS(SQL("COMMIT"))}, err);
    bool is_in_doubt = failed(result) && pg_is_lost(c->session) && c->is_witnessed;
    return is_in_doubt ? settle(c, err) : result;
}

static void end(meta_txn *txn) {
    connection *c = (connection *)txn;
    pg_state state = c->session ? pg_session_state(c->session) : PG_IDLE;
    // Reads commit, so that the server's count of rollbacks means something.
    if (state == PG_IN_TRANSACTION || state == PG_IN_FAILED_TRANSACTION)
        pg_end_transaction(c->session, c->intent == META_READS ? "COMMIT" : "ROLLBACK");
    if (c->session && pg_is_lost(c->session))
        pg_disconnect(&c->session);
    hand_back(c);
}

// ---- The store ----

static void listen_to(meta_store *base, meta_hearer *heard, void *context) {
    postgres_store *store = (postgres_store *)base;
    pg_listener_close(&store->listener);
    if (heard)
        store->listener = pg_listener_open(&store->server, heard, context);
}

static void close_store(meta_store *base) {
    postgres_store *store = (postgres_store *)base;
    pg_listener_close(&store->listener);
    VEC_EACH (c, &store->idle) {
        pg_disconnect(&(*c)->session);
        memory_free(*c);
    }
    vec_release(&store->idle);
    pg_server_release(&store->server);
    memory_free(store);
}

static const meta_backend postgres_backend = {
    .begin = begin,
    .execute = execute,
    .run_script = run_script,
    .commit = commit,
    .end = end,
    .close = close_store,
    .notify = notify,
    .listen = listen_to,
};

static status prepare_witnesses(const pg_server *server, error *err) {
    SCOPED(pg_disconnect) pg_session *session = NULL;
    TRY(pg_connect(server, &session, err));
    pg_batch batch = {PG_STATEMENTS(
        SQL("BEGIN"), SQL(TAKE_WRITE_LOCK),
        SQL("CREATE TABLE IF NOT EXISTS commit_witnesses (id TEXT PRIMARY KEY,"
            " write_count BIGINT NOT NULL, written_at TIMESTAMPTZ NOT NULL)"),
        SQL("COMMIT"),
        SQL("DELETE FROM commit_witnesses WHERE written_at < now() - INTERVAL '7 days'"))};
    return pg_run(session, batch, err);
}

status meta_open_postgres(const char *url, meta_store **out, error *err) {
    postgres_store *store = NEW(postgres_store);
    store->base.backend = &postgres_backend;
    SCOPED(meta_close) meta_store *opened = &store->base;
    TRY(pg_server_init(&store->server, url, err));
    TRY(prepare_witnesses(&store->server, err));
    TRY(meta_prepare(opened, err));
    *out = opened;
    opened = NULL;
    return OK;
}
