// One connection writes, handed from transaction to transaction. Readers each take a connection
// from a pool, and with the write-ahead log they neither block the writer nor wait for it.
#include "store/meta/sqlite.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/sync.h"
#include "base/vec.h"
#include "store/meta/backend.h"

#include <sqlite3.h>

enum { IDLE_READERS_MAX = 4, CACHED_STATEMENTS_MAX = 256, BUSY_TIMEOUT_MS = 10000 };

typedef struct sqlite_store sqlite_store;

// A connection serves one transaction at a time, so it is that transaction too.
typedef struct {
    meta_txn txn;
    sqlite_store *store;
    sqlite3 *db;
    map statements; // Prepared, by their SQL.
} connection;

struct sqlite_store {
    meta_store base;
    char *path;
    bool may_create;
    connection *writer;

    mutex lock;
    condition writer_freed;
    bool writer_is_taken;
    VEC(connection *) idle_readers;
};

static status_code code_for(int result) {
    if (result == SQLITE_CONSTRAINT_UNIQUE || result == SQLITE_CONSTRAINT_PRIMARYKEY)
        return ST_EXISTS;
    if (result == SQLITE_CONSTRAINT_FOREIGNKEY)
        return ST_IN_USE;
    switch (result & 0xff) {
    case SQLITE_FULL:
        return ST_NO_SPACE;
    case SQLITE_BUSY:
        return ST_UNAVAILABLE;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return ST_CORRUPT;
    default:
        return ST_IO;
    }
}

static status check(connection *c, int result, error *err) {
    if (result == SQLITE_OK || result == SQLITE_DONE)
        return OK;
    return fail(err, code_for(result), "metadata database: %s", sqlite3_errmsg(c->db));
}

static status run_script(meta_txn *txn, const char *script, error *err) {
    connection *c = (connection *)txn;
    return check(c, sqlite3_exec(c->db, script, NULL, NULL, NULL), err);
}

static void forget_statements(connection *c) {
    MAP_EACH (entry, &c->statements)
        sqlite3_finalize(entry->value);
    map_release(&c->statements);
}

static void disconnect(connection **c) {
    if (!*c)
        return;
    forget_statements(*c);
    sqlite3_close((*c)->db);
    memory_release(c);
}

static status connect_to(sqlite_store *store, bool writes, connection **out, error *err) {
    static const char writer_settings[] = "PRAGMA journal_mode = WAL;"
                                          "PRAGMA synchronous = FULL;"
                                          "PRAGMA foreign_keys = ON;"
                                          "PRAGMA journal_size_limit = 8388608;"
                                          "PRAGMA cache_size = -2048;";
    static const char reader_settings[] = "PRAGMA query_only = ON; PRAGMA cache_size = -512;";
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE;

    SCOPED(disconnect) connection *c = NEW(connection);
    c->txn.backend = store->base.backend;
    c->store = store;
    if (writes && store->may_create)
        flags |= SQLITE_OPEN_CREATE;
    TRY(check(c, sqlite3_open_v2(store->path, &c->db, flags, NULL), err));
    sqlite3_busy_timeout(c->db, BUSY_TIMEOUT_MS);
    TRY(run_script(&c->txn, writes ? writer_settings : reader_settings, err));
    *out = c;
    c = NULL;
    return OK;
}

static status prepare(connection *c, const char *sql, sqlite3_stmt **out, error *err) {
    *out = map_get(&c->statements, slice_text(sql));
    if (*out)
        return OK;
    if (c->statements.len >= CACHED_STATEMENTS_MAX)
        forget_statements(c);
    TRY_IN(check(c, sqlite3_prepare_v2(c->db, sql, -1, out, NULL), err), err, "%s", sql);
    map_put(&c->statements, slice_text(sql), *out);
    return OK;
}

static int bind_value(sqlite3_stmt *prepared, int index, meta_value value) {
    switch (value.type) {
    case META_INT:
        return sqlite3_bind_int64(prepared, index, value.integer);
    case META_REAL:
        return sqlite3_bind_double(prepared, index, value.real);
    case META_TEXT:
    case META_BYTES: {
        // A null pointer would bind NULL, where an empty value is meant.
        const char *bytes = value.bytes.len ? (const char *)value.bytes.ptr : "";
        if (value.type == META_BYTES)
            return sqlite3_bind_blob64(prepared, index, bytes, value.bytes.len, SQLITE_STATIC);
        return sqlite3_bind_text64(prepared, index, bytes, value.bytes.len, SQLITE_STATIC,
                                   SQLITE_UTF8);
    }
    default:
        return sqlite3_bind_null(prepared, index);
    }
}

// To SQLite "$2" is a name, numbered by where it first appears.
static status bind_all(connection *c, sqlite3_stmt *prepared, meta_statement statement,
                       error *err) {
    for (int index = 1; index <= sqlite3_bind_parameter_count(prepared); index++) {
        slice name = slice_text(sqlite3_bind_parameter_name(prepared, index));
        uint64_t number = 0;
        bool is_numbered = slice_to_u64(slice_drop(name, 1), &number);
        INVARIANT(is_numbered && number >= 1 && number <= statement.parameter_count);
        TRY(check(c, bind_value(prepared, index, statement.parameters[number - 1]), err));
    }
    return OK;
}

static meta_value read_value(sqlite3_stmt *prepared, int index, arena *mem) {
    int type = sqlite3_column_type(prepared, index);
    if (type == SQLITE_NULL)
        return meta_null();
    if (type == SQLITE_INTEGER)
        return meta_int(sqlite3_column_int64(prepared, index));
    if (type == SQLITE_FLOAT)
        return meta_real(sqlite3_column_double(prepared, index));
    const void *bytes = sqlite3_column_blob(prepared, index);
    size_t length = (size_t)sqlite3_column_bytes(prepared, index);
    return (meta_value){.type = type == SQLITE_TEXT ? META_TEXT : META_BYTES,
                        .bytes = arena_copy(mem, slice_of(bytes, length))};
}

static meta_row read_row(sqlite3_stmt *prepared, arena *mem) {
    int count = sqlite3_column_count(prepared);
    meta_value *values = ARENA_ARRAY(mem, meta_value, (size_t)count);
    for (int i = 0; i < count; i++)
        values[i] = read_value(prepared, i, mem);
    return (meta_row){values, (size_t)count};
}

static void reset(sqlite3_stmt **prepared) {
    if (*prepared)
        sqlite3_reset(*prepared);
}

static status execute(meta_txn *txn, meta_statement statement, arena *mem, meta_rows *rows,
                      int64_t *changed, error *err) {
    connection *c = (connection *)txn;
    SCOPED(reset) sqlite3_stmt *prepared = NULL;
    TRY(prepare(c, statement.sql, &prepared, err));
    TRY(bind_all(c, prepared, statement, err));

    VEC(meta_row) found = {0};
    int result;
    while ((result = sqlite3_step(prepared)) == SQLITE_ROW) {
        if (rows)
            VEC_PUSH_IN(mem, &found, read_row(prepared, mem));
    }
    TRY(check(c, result, err));
    if (rows)
        *rows = (meta_rows){found.items, found.len};
    if (changed)
        *changed = sqlite3_changes64(c->db);
    return OK;
}

static connection *take_writer(sqlite_store *store) {
    LOCK_SCOPE(&store->lock);
    while (store->writer_is_taken)
        condition_wait(&store->writer_freed, &store->lock);
    store->writer_is_taken = true;
    return store->writer;
}

static connection *take_idle_reader(sqlite_store *store) {
    LOCK_SCOPE(&store->lock);
    return store->idle_readers.len ? store->idle_readers.items[--store->idle_readers.len] : NULL;
}

// False if there is no room for it.
static bool hand_back(connection *c) {
    sqlite_store *store = c->store;
    LOCK_SCOPE(&store->lock);
    if (c == store->writer) {
        store->writer_is_taken = false;
        condition_signal(&store->writer_freed);
        return true;
    }
    if (store->idle_readers.len >= IDLE_READERS_MAX)
        return false;
    VEC_PUSH(&store->idle_readers, c);
    return true;
}

static void end(meta_txn *txn) {
    connection *c = (connection *)txn;
    if (!sqlite3_get_autocommit(c->db))
        sqlite3_exec(c->db, "ROLLBACK", NULL, NULL, NULL);
    if (!hand_back(c))
        disconnect(&c);
}

static status begin(meta_store *base, meta_intent intent, meta_txn **out, error *err) {
    sqlite_store *store = (sqlite_store *)base;
    bool writes = intent == META_WRITES || intent == META_WRITES_ROWS;
    connection *c = writes ? take_writer(store) : take_idle_reader(store);
    if (!c)
        TRY(connect_to(store, false, &c, err));
    *out = &c->txn;
    status begun = meta_run(*out, SQL(writes ? "BEGIN IMMEDIATE" : "BEGIN"), err);
    if (failed(begun))
        meta_end(out);
    return begun;
}

static status commit(meta_txn *txn, error *err) {
    status result = meta_run(txn, SQL("COMMIT"), err);
    ((connection *)txn)->store->base.commits++;
    // The commit record may have reached the disk before the error, and then a restart finds it.
    return result.code == ST_IO ? (status){ST_UNKNOWN_OUTCOME} : result;
}

static void close_store(meta_store *base) {
    sqlite_store *store = (sqlite_store *)base;
    VEC_EACH (reader, &store->idle_readers)
        disconnect(reader);
    vec_release(&store->idle_readers);
    disconnect(&store->writer);
    memory_free(store->path);
    memory_free(store);
}

static const meta_backend sqlite_backend = {
    .begin = begin,
    .execute = execute,
    .run_script = run_script,
    .commit = commit,
    .end = end,
    .close = close_store,
};

static status open_store(const char *path, bool may_create, meta_store **out, error *err) {
    sqlite_store *store = NEW(sqlite_store);
    store->base.backend = &sqlite_backend;
    store->path = memory_copy_text(path);
    store->may_create = may_create;
    SCOPED(meta_close) meta_store *opened = &store->base;
    TRY_IN(connect_to(store, true, &store->writer, err), err, "%s", path);
    if (may_create)
        TRY_IN(meta_prepare(opened, err), err, "%s", path);
    *out = opened;
    opened = NULL;
    return OK;
}

status meta_open_sqlite(const char *path, meta_store **out, error *err) {
    return open_store(path, true, out, err);
}

status meta_join_sqlite(const char *path, meta_store **out, error *err) {
    return open_store(path, false, out, err);
}

status meta_check_sqlite(meta_store *store, findings *found, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *path = ((sqlite_store *)store)->path;
    meta_rows rows;
    TRY_IN(
        meta_read(
            store,
            SQL("SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'"
                " UNION ALL SELECT 'a row of ' || \"table\" || ' has none in ' || parent"
                " FROM pragma_foreign_key_check"),
            &mem, &rows, err),
        err, "%s", path);
    VEC_EACH (row, &rows)
        findings_note(found, fail(err, ST_CORRUPT, "%s: %s", path, row_text(row, 0)), err);
    return OK;
}

status meta_begin_snapshot_sqlite(meta_store *store, meta_txn **out, error *err) {
    TRY(meta_begin_read(store, out, err));
    return meta_run(*out, SQL("SELECT count(*) FROM components"), err);
}

status meta_copy_sqlite(meta_txn *snapshot, const char *path, error *err) {
    SCOPED(disconnect) connection *copy = NEW(connection);
    TRY_IN(check(copy, sqlite3_open(path, &copy->db), err), err, "%s", path);
    sqlite3_backup *copying =
        sqlite3_backup_init(copy->db, "main", ((connection *)snapshot)->db, "main");
    if (!copying)
        return check(copy, sqlite3_errcode(copy->db), err);
    int stepped = sqlite3_backup_step(copying, -1);
    TRY_IN(check(copy, sqlite3_backup_finish(copying), err), err, "%s", path);
    return check(copy, stepped, err);
}
