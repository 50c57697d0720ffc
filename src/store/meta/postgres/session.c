// The connection stays in libpq's pipeline mode, so a batch is sent whole before any of it is
// answered. Each statement is prepared on its first use, within that same round trip.
#include "store/meta/postgres/session.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "store/meta/postgres/dialect.h"

#include <poll.h>

enum { PREPARED_STATEMENTS_MAX = 512, BINARY_RESULTS = 1 };

struct pg_session {
    const libpq *pq;
    PGconn *connection;
    bool is_closed;
    bool is_silent;
    bool owes_ending; // The reply to pg_end_transaction is still to be read.

    map prepared; // Names, by a statement's parameter types and its SQL.
    arena names;
    size_t names_given;
};

// A batch on its way.
typedef struct {
    pg_session *session;
    pg_batch batch;
    int64_t deadline_ms;
    arena mem;
    status outcome; // The first failure of a statement.
} exchange;

// A statement that is being prepared, and is remembered if the server accepts it.
typedef struct {
    slice key;
    const char *name;
} preparation;

// ---- Waiting ----

static status lose_connection(pg_session *s, error *err) {
    s->is_closed = true;
    slice message = slice_text(s->pq->errorMessage(s->connection));
    slice first_line = slice_cut(&message, '\n');
    return fail(err, ST_UNAVAILABLE, "metadata database: %.*s", SLICE_ARG(first_line));
}

static int time_left_ms(int64_t deadline_ms) {
    int64_t left_ms = deadline_ms - monotonic_ms();
    return (int)MAX(left_ms, 0);
}

// Sends and receives until libpq has a result to give.
static status await_result(pg_session *s, int64_t deadline_ms, error *err) {
    while (s->pq->isBusy(s->connection)) {
        int unsent = s->pq->flush(s->connection);
        if (unsent < 0)
            return lose_connection(s, err);
        if (!s->pq->isBusy(s->connection)) // Sending also receives.
            break;
        struct pollfd socket = {s->pq->socket(s->connection), unsent ? POLLIN | POLLOUT : POLLIN};
        if (poll(&socket, 1, time_left_ms(deadline_ms)) == 0) {
            s->is_silent = true;
            return fail(err, ST_UNAVAILABLE, "the metadata database does not answer");
        }
        if (!s->pq->consumeInput(s->connection))
            return lose_connection(s, err);
    }
    return s->pq->status(s->connection) == CONNECTION_OK ? OK : lose_connection(s, err);
}

// ---- Replies ----

static void note_refusal(exchange *x, const PGresult *result, error *err) {
    pg_session *s = x->session;
    const char *sqlstate = s->pq->resultErrorField(result, PG_DIAG_SQLSTATE);
    const char *severity = s->pq->resultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    // Not the detail, which quotes values.
    const char *message = s->pq->resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!sqlstate || !message) {
        x->outcome = lose_connection(s, err);
        return;
    }
    // A new connection may find the server that has taken a standby's place.
    s->is_closed = !text_equal(severity, "ERROR") || text_equal(sqlstate, "25006");
    status_code code = s->is_closed ? ST_UNAVAILABLE : pg_code_for(sqlstate);
    x->outcome = fail(err, code, "metadata database: %s", message);
}

static void deliver(const exchange *x, PGresult *result) {
    const libpq *pq = x->session->pq;
    if (x->batch.rows)
        *x->batch.rows = pg_decode(pq, result, x->batch.mem);
    if (x->batch.changed && !slice_to_i64(slice_text(pq->cmdTuples(result)), x->batch.changed))
        *x->batch.changed = 0;
}

// Reads the reply to one command. Fails only if the session does.
static status read_reply(exchange *x, bool is_wanted, error *err) {
    pg_session *s = x->session;
    for (;;) {
        TRY(await_result(s, x->deadline_ms, err));
        PGresult *result = s->pq->getResult(s->connection);
        if (!result)
            return OK;
        ExecStatusType kind = s->pq->resultStatus(result);
        if (kind == PGRES_FATAL_ERROR)
            note_refusal(x, result, err);
        else if (is_wanted && succeeded(x->outcome))
            deliver(x, result);
        s->pq->clear(result);
        if (s->is_closed)
            return x->outcome;
        if (kind == PGRES_PIPELINE_SYNC) // The one reply that no null follows.
            return OK;
    }
}

static status read_replies(exchange *x, const preparation *preparations, error *err) {
    pg_session *s = x->session;
    for (size_t i = 0; i < x->batch.count; i++) {
        const preparation *p = &preparations[i];
        if (p->name) {
            TRY(read_reply(x, false, err));
            if (succeeded(x->outcome))
                map_put(&s->prepared, p->key, arena_copy_text(&s->names, p->name));
        }
        TRY(read_reply(x, i + 1 == x->batch.count, err));
    }
    TRY(read_reply(x, false, err));
    return x->outcome;
}

static status read_owed_ending(pg_session *s, error *err) {
    if (!s->owes_ending)
        return OK;
    s->owes_ending = false;
    exchange x = {s, {.count = 1}, monotonic_ms() + PG_PATIENCE_MS};
    return read_replies(&x, &(preparation){0}, err);
}

// ---- Requests ----

static slice key_of(meta_statement statement, arena *mem) {
    buffer key = {0};
    for (size_t i = 0; i < statement.parameter_count; i++)
        buffer_append_byte(&key, (uint8_t)statement.parameters[i].type);
    buffer_append_text(&key, statement.sql);
    return arena_adopt(mem, &key);
}

static bool send_statement(exchange *x, meta_statement statement, preparation *preparing) {
    pg_session *s = x->session;
    pg_parameters p = pg_encode(statement, &x->mem);
    slice key = key_of(statement, &x->mem);
    const char *name = map_get(&s->prepared, key);
    if (!name) {
        const char *sql = pg_translate(statement, &x->mem);
        if (s->prepared.len >= PREPARED_STATEMENTS_MAX)
            return s->pq->sendQueryParams(s->connection, sql, p.count, p.types, p.values, p.lengths,
                                          p.formats, BINARY_RESULTS);
        name = arena_format(&x->mem, "s%zu", s->names_given++);
        *preparing = (preparation){key, name};
        if (!s->pq->sendPrepare(s->connection, name, sql, p.count, p.types))
            return false;
    }
    return s->pq->sendQueryPrepared(s->connection, name, p.count, p.values, p.lengths, p.formats,
                                    BINARY_RESULTS);
}

static status send_and_read(exchange *x, error *err) {
    pg_session *s = x->session;
    preparation *preparations = ARENA_ARRAY(&x->mem, preparation, x->batch.count);
    for (size_t i = 0; i < x->batch.count; i++) {
        if (!send_statement(x, x->batch.statements[i], &preparations[i]))
            return lose_connection(s, err);
    }
    if (!s->pq->pipelineSync(s->connection))
        return lose_connection(s, err);
    return read_replies(x, preparations, err);
}

status pg_run(pg_session *session, pg_batch batch, error *err) {
    if (pg_is_lost(session))
        return fail(err, ST_UNAVAILABLE, "the connection to the metadata database was lost");
    TRY(read_owed_ending(session, err));
    exchange x = {session, batch, monotonic_ms() + (batch.patience_ms ?: PG_PATIENCE_MS)};
    status result = send_and_read(&x, err);
    arena_release(&x.mem);
    return result;
}

void pg_end_transaction(pg_session *session, const char *sql) {
    const libpq *pq = session->pq;
    PGconn *connection = session->connection;
    session->owes_ending = true;
    session->is_closed = !pq->sendQueryParams(connection, sql, 0, NULL, NULL, NULL, NULL, 0) ||
                         !pq->pipelineSync(connection) || pq->flush(connection) != 0;
}

pg_state pg_session_state(const pg_session *session) {
    if (session->is_silent)
        return PG_SILENT;
    if (session->is_closed)
        return PG_CLOSED;
    PGTransactionStatusType state = session->pq->transactionStatus(session->connection);
    if (session->owes_ending || state == PQTRANS_IDLE)
        return PG_IDLE;
    return state == PQTRANS_INTRANS ? PG_IN_TRANSACTION : PG_IN_FAILED_TRANSACTION;
}

bool pg_is_lost(const pg_session *session) {
    return session->is_closed || session->is_silent;
}

// ---- Notices ----

static bool pass_on_notices(pg_session *s, meta_hearer *heard, void *context) {
    bool has_any = false;
    for (PGnotify *notice; (notice = s->pq->notifies(s->connection)); has_any = true) {
        heard(context, notice->extra);
        s->pq->freemem(notice);
    }
    return has_any;
}

status pg_hear(pg_session *session, int64_t deadline_ms, int interrupt, meta_hearer *heard,
               void *context, error *err) {
    if (pass_on_notices(session, heard, context))
        return OK;
    struct pollfd watched[] = {{session->pq->socket(session->connection), POLLIN},
                               {interrupt, POLLIN}};
    poll(watched, COUNT_OF(watched), time_left_ms(deadline_ms));
    if (!session->pq->consumeInput(session->connection))
        return lose_connection(session, err);
    pass_on_notices(session, heard, context);
    return OK;
}

// ---- Connecting ----

// libpq quotes what it cannot parse, and takes part of a password with a bare @ or / for a host.
static bool is_well_formed(const libpq *pq, const char *url) {
    if (!text_starts_with(url, "postgres://") && !text_starts_with(url, "postgresql://"))
        return false;
    const char *authority = strstr(url, "//") + 2;
    const char *last_at = strrchr(authority, '@');
    if (last_at && last_at != strpbrk(authority, "@/"))
        return false;
    PQconninfoOption *options = pq->conninfoParse(url, NULL);
    pq->conninfoFree(options);
    return options != NULL;
}

status pg_server_init(pg_server *server, const char *url, error *err) {
    TRY(libpq_load(&server->pq, err));
    if (!is_well_formed(&server->pq, url))
        return fail(err, ST_INVALID,
                    "expected postgres://USER:PASSWORD@HOST:PORT/DATABASE, with only libpq's "
                    "options after it, and with any @, / or %% in a part percent-encoded");
    server->url = memory_copy_text(url);
    return OK;
}

void pg_server_release(pg_server *server) {
    memory_release(&server->url);
}

static PGconn *open_connection(const pg_server *server) {
    // The URL overrides what precedes it.
    const char *const options[][2] = {
        {"fallback_application_name", "calve"},
        {"target_session_attrs", "read-write"},
        {"connect_timeout", "5"},
        {"keepalives_idle", "10"},
        {"keepalives_interval", "2"},
        {"tcp_user_timeout", "15000"},
        {"dbname", server->url},
        {"client_encoding", "UTF8"},
        {NULL, NULL},
    };
    const char *names[COUNT_OF(options)];
    const char *values[COUNT_OF(options)];
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        names[i] = options[i][0];
        values[i] = options[i][1];
    }
    return server->pq.connectdbParams(names, values, true);
}

static void ignore_remark(void *context, const char *message) {
    (void)context;
    (void)message;
}

static status configure(pg_session *s, error *err) {
    static const char settings[] =
        "SELECT set_config(name, value, false) FROM (VALUES"
        // A node that is frozen or cut off loses its locks, whether it is to send or to receive.
        " ('idle_in_transaction_session_timeout', '5s'), ('tcp_user_timeout', '5000'),"
        " ('tcp_keepalives_idle', '3'), ('tcp_keepalives_interval', '1'),"
        " ('statement_timeout', '12s'), ('default_transaction_isolation', 'read committed'),"
        // Any stronger choice of the administrator's stands.
        " ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')),"
        // A plan that was made while its table was small must not scan it once it is large.
        " ('enable_seqscan', 'off'), ('jit', 'off')"
        ") AS settings (name, value)";
    const char *encoding = s->pq->parameterStatus(s->connection, "server_encoding");
    if (!text_equal(encoding, "UTF8"))
        return fail(err, ST_INVALID, "the metadata database must have the encoding UTF8, not %s",
                    encoding ?: "an unknown one");
    s->pq->setNoticeProcessor(s->connection, ignore_remark, NULL);
    if (s->pq->setnonblocking(s->connection, true) != 0 || !s->pq->enterPipelineMode(s->connection))
        return lose_connection(s, err);
    return pg_run(s, (pg_batch){PG_STATEMENTS(SQL(settings))}, err);
}

status pg_connect(const pg_server *server, pg_session **out, error *err) {
    SCOPED(pg_disconnect) pg_session *s = NEW(pg_session);
    s->pq = &server->pq;
    s->connection = open_connection(server);
    if (s->pq->status(s->connection) != CONNECTION_OK)
        return lose_connection(s, err);
    TRY(configure(s, err));
    *out = s;
    s = NULL;
    return OK;
}

void pg_disconnect(pg_session **session) {
    if (!*session)
        return;
    (*session)->pq->finish((*session)->connection);
    map_release(&(*session)->prepared);
    arena_release(&(*session)->names);
    memory_release(session);
}
