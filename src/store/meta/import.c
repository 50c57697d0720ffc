#include "store/meta/import.h"

#include "base/utf8.h"
#include "base/vec.h"

enum { BATCH_ROWS = 200 };

static const char *const migrations[] = {
    "CREATE TABLE imported_tables (name TEXT PRIMARY KEY);",
    NULL,
};

// Every store has these from the start.
static const char *const own_tables[] = {"components", "counters", NULL};

// Names cannot be bound, and these come from a file.
static status check_name(const char *name, error *err) {
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        return fail(err, ST_CORRUPT, "the metadata holds a table that is not Calve's: %s", name);
    return OK;
}

static status drop_imported(meta_txn *txn, arena *mem, error *err) {
    meta_rows tables;
    TRY(meta_query(txn, SQL("DELETE FROM imported_tables RETURNING name"), mem, &tables, err));
    VEC_EACH (table, &tables) {
        TRY(check_name(row_text(table, 0), err));
        TRY(meta_run(txn, SQL(arena_format(mem, "DROP TABLE %s CASCADE", row_text(table, 0))),
                     err));
    }
    return meta_run(txn, SQL("DELETE FROM counters"), err);
}

// In the order in which they were made, so each table comes after those that it refers to.
static status define_tables(meta_store *source, meta_txn *txn, const meta_exclusions *except,
                            arena *mem, text_vec *tables, error *err) {
    meta_rows definitions;
    TRY(meta_read(source,
                  SQL("SELECT tbl_name, type, sql FROM sqlite_master WHERE sql IS NOT NULL"
                      " AND name NOT GLOB 'sqlite_*' ORDER BY rowid"),
                  mem, &definitions, err));
    VEC_EACH (definition, &definitions) {
        const char *table = row_text(definition, 0);
        if (text_index(own_tables, table) >= 0 || text_index(except->tables, table) >= 0)
            continue;
        TRY(check_name(table, err));
        TRY_IN(meta_run(txn, SQL(row_text(definition, 2)), err), err, "cannot make the table %s",
               table);
        if (text_equal(row_text(definition, 1), "table")) {
            TRY(meta_run(txn, SQL("INSERT INTO imported_tables VALUES ($1)", table), err));
            VEC_PUSH_IN(mem, tables, table);
        }
    }
    return OK;
}

static status copy_versions(meta_store *source, meta_txn *txn, const meta_exclusions *except,
                            arena *mem, error *err) {
    meta_rows components;
    TRY(meta_read(source, SQL("SELECT name, version FROM components"), mem, &components, err));
    VEC_EACH (component, &components) {
        if (text_index(except->components, row_text(component, 0)) < 0)
            TRY(meta_run(txn,
                         SQL("INSERT INTO components (name, version) VALUES ($1, $2)"
                             " ON CONFLICT (name) DO UPDATE SET version = $2",
                             row_text(component, 0), row_int(component, 1)),
                         err));
    }
    return OK;
}

// Rows

// Each row starts with its rowid, which stays behind.
static meta_statement insertion_of(const char *table, const meta_rows *rows, arena *mem) {
    SCOPED(buffer_release) buffer sql = {0};
    VEC(meta_value) values = {0};
    buffer_format(&sql, "INSERT INTO %s VALUES ", table);
    VEC_EACH (row, rows) {
        buffer_append_text(&sql, row == rows->items ? "(" : ", (");
        for (size_t column = 1; column < row->count; column++) {
            VEC_PUSH_IN(mem, &values, row->values[column]);
            buffer_format(&sql, "%s$%zu", column > 1 ? ", " : "", values.len);
        }
        buffer_append_byte(&sql, ')');
    }
    buffer_append_text(&sql, " RETURNING *");
    return (meta_statement){arena_text(mem, buffer_view(&sql)), values.items, values.len};
}

static bool is_stored_as(const meta_value *sent, const meta_value *stored) {
    if (sent->type != stored->type)
        return false;
    switch (sent->type) {
    case META_NULL:
        return true;
    case META_INT:
        return sent->integer == stored->integer;
    case META_REAL:
        return sent->real == stored->real;
    default: // PostgreSQL holds malformed text only in a repaired form.
        return slice_equal(sent->bytes, stored->bytes) ||
               (sent->type == META_TEXT && !utf8_is_valid(sent->bytes));
    }
}

static bool is_faithful(const meta_rows *sent, const meta_rows *stored) {
    if (sent->len != stored->len)
        return false;
    for (size_t i = 0; i < sent->len; i++) {
        const meta_row *row = &stored->items[i];
        if (row->count + 1 != sent->items[i].count)
            return false;
        for (size_t column = 0; column < row->count; column++)
            if (!is_stored_as(&sent->items[i].values[column + 1], &row->values[column]))
                return false;
    }
    return true;
}

static status insert_batch(meta_store *target, const char *table, const meta_rows *rows, arena *mem,
                           error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    meta_rows stored;
    TRY(meta_begin_write(target, &txn, err));
    TRY(meta_query(txn, insertion_of(table, rows, mem), mem, &stored, err));
    if (!is_faithful(rows, &stored))
        return fail(err, ST_CORRUPT, "the database has stored other values than it was sent");
    return meta_commit(txn, err);
}

static status copy_rows(meta_store *source, meta_store *target, const char *table,
                        uint64_t *row_count, error *err) {
    for (int64_t after = INT64_MIN;;) {
        SCOPED(arena_release) arena mem = {0};
        const char *page = arena_format(
            &mem, "SELECT rowid, * FROM %s WHERE rowid > $1 ORDER BY rowid LIMIT $2", table);
        meta_rows rows;
        TRY(meta_read(source, SQL(page, after, BATCH_ROWS), &mem, &rows, err));
        if (rows.len == 0)
            return OK;
        TRY(insert_batch(target, table, &rows, &mem, err));
        *row_count += rows.len;
        after = row_int(&rows.items[rows.len - 1], 0);
    }
}

status meta_import(meta_store *source, meta_store *target, const meta_exclusions *except,
                   uint64_t *row_count, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    text_vec tables = {0};
    TRY(meta_migrate(target, "import", migrations, err));
    TRY(meta_begin_write(target, &txn, err));
    TRY(drop_imported(txn, &mem, err));
    TRY(define_tables(source, txn, except, &mem, &tables, err));
    TRY(copy_versions(source, txn, except, &mem, err));
    TRY(meta_commit(txn, err));
    meta_end(&txn);
    TRY(copy_rows(source, target, "counters", row_count, err));
    VEC_EACH (table, &tables)
        TRY_IN(copy_rows(source, target, *table, row_count, err), err, "the table %s", *table);
    return OK;
}
