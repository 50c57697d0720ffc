/* session.h: one connection to PostgreSQL, on which every wait has a deadline.
 *
 * Failure   A session that has lost its connection, or has waited in vain, is of no more use.
 * Threads   One at a time.
 */
#pragma once
#include "store/meta/meta.h"
#include "store/meta/postgres/libpq.h"

// The server gives up on a statement somewhat sooner.
enum { PG_PATIENCE_MS = 15000 };

typedef struct {
    libpq pq;
    char *url;
} pg_server;

typedef struct pg_session pg_session;

typedef enum {
    PG_IDLE,
    PG_IN_TRANSACTION,
    PG_IN_FAILED_TRANSACTION,
    PG_CLOSED, // By the other end.
    PG_SILENT,
} pg_state;

// Statements that make one round trip. They run in order, until one fails.
typedef struct {
    const meta_statement *statements;
    size_t count;
    int64_t patience_ms; // PG_PATIENCE_MS if 0.
    // What the last statement gave. `rows`, which go into `mem`, and `changed` may be null.
    arena *mem;
    meta_rows *rows;
    int64_t *changed;
} pg_batch;

#define PG_STATEMENTS(...)                                                                         \
    .statements = (const meta_statement[]){__VA_ARGS__},                                           \
    .count = COUNT_OF(((const meta_statement[]){__VA_ARGS__}))

MUST_USE status pg_server_init(pg_server *server, const char *url, error *err);
void pg_server_release(pg_server *server);

MUST_USE status pg_connect(const pg_server *server, pg_session **out, error *err);
void pg_disconnect(pg_session **session);
pg_state pg_session_state(const pg_session *session);
bool pg_is_lost(const pg_session *session); // Closed or silent.

MUST_USE status pg_run(pg_session *session, pg_batch batch, error *err);
// Sends COMMIT or ROLLBACK, where the outcome does not matter, and does not wait.
void pg_end_transaction(pg_session *session, const char *sql);

// Passes on the notices that have come, after waiting for the first until the deadline, or until
// the descriptor `interrupt` can be read.
MUST_USE status pg_hear(pg_session *session, int64_t deadline_ms, int interrupt, meta_hearer *heard,
                        void *context, error *err);
