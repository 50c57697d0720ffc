#include "query/definitions.h"

#include "base/memory.h"

#define DOCUMENT_MAX_BYTES (400 * KIB)
#define IN_SCOPE " WHERE kind = $1 AND region = $2 AND parent = $3"
#define SCOPE(key) kinds[(key).kind].noun, (key).region, ((key).database ?: "")
#define COLUMNS "name, document, created_ms, updated_ms, version"

static const struct {
    const char *noun; // Stored.
    const char *built_in;
} kinds[] = {
    [DEFINES_WORK_GROUP] = {"work group", PRIMARY_WORK_GROUP},
    [DEFINES_CATALOG] = {"catalog"},
    [DEFINES_DATABASE] = {"database", "default"},
    [DEFINES_TABLE] = {"table"},
};

status definitions_migrate(meta_store *meta, error *err) {
    static const char *const steps[] = {
        "CREATE TABLE query_definitions (kind TEXT NOT NULL, region TEXT NOT NULL,"
        "  parent TEXT NOT NULL, name TEXT NOT NULL, document TEXT NOT NULL,"
        "  created_ms BIGINT NOT NULL, updated_ms BIGINT NOT NULL, version BIGINT NOT NULL,"
        "  PRIMARY KEY (kind, region, parent, name));",
        NULL};
    return meta_migrate(meta, "query_definitions", steps, err);
}

static bool is_built_in(definition_key key) {
    return text_equal(key.name, kinds[key.kind].built_in);
}

static status not_found(definition_key key, error *err) {
    if (key.database)
        return fail(err, ST_NOT_FOUND, "The table %s.%s is not found in AwsDataCatalog.",
                    key.database, key.name);
    return fail(err, ST_NOT_FOUND, "The %s %s is not found.", kinds[key.kind].noun, key.name);
}

static status check_exists(meta_txn *txn, definition_key key, error *err) {
    int64_t count;
    TRY(meta_query_int(txn,
                       SQL("SELECT count(*) FROM query_definitions" IN_SCOPE " AND name = $4",
                           SCOPE(key), key.name),
                       &count, err));
    return count || is_built_in(key) ? OK : not_found(key, err);
}

static status dump(const json_t *document, arena *mem, const char **out, error *err) {
    *out = doc_dump(mem, document);
    if (strlen(*out) > DOCUMENT_MAX_BYTES)
        return fail(err, ST_LIMIT, "The definition is longer than the limit of 400 KiB.");
    return OK;
}

static status insert(meta_txn *txn, definition_key key, const char *text, int64_t now_ms,
                     error *err) {
    return meta_run(txn,
                    SQL("INSERT INTO query_definitions (kind, region, parent, " COLUMNS ")"
                        " VALUES ($1, $2, $3, $4, $5, $6, $6, 0)",
                        SCOPE(key), key.name, text, now_ms),
                    err);
}

status definition_create(meta_store *meta, definition_key key, const json_t *document,
                         int64_t now_ms, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *text;
    TRY(dump(document, &mem, &text, err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(meta, &txn, err));
    if (key.database)
        TRY(check_exists(txn, (definition_key){DEFINES_DATABASE, key.region, key.database}, err));
    status result = is_built_in(key) ? (status){ST_EXISTS} : insert(txn, key, text, now_ms, err);
    if (result.code == ST_EXISTS)
        return fail(err, ST_EXISTS, "The %s %s already exists.", kinds[key.kind].noun, key.name);
    TRY(result);
    return meta_commit(txn, err);
}

static status read_definition(const meta_row *row, arena *mem, definition *out, error *err) {
    *out = (definition){row_text(row, 0), NULL, row_int(row, 2), row_int(row, 3), row_int(row, 4)};
    return doc_parse(slice_text(row_text(row, 1)), mem, &out->document, err);
}

// A built-in one has no row until it is first changed.
static definition untouched(definition_kind kind, arena *mem) {
    return (definition){kinds[kind].built_in, doc_keep(mem, json_object())};
}

status definition_get(meta_store *meta, definition_key key, arena *mem, definition *out,
                      error *err) {
    meta_rows rows;
    TRY(meta_read(meta,
                  SQL("SELECT " COLUMNS " FROM query_definitions" IN_SCOPE " AND name = $4",
                      SCOPE(key), key.name),
                  mem, &rows, err));
    if (rows.len)
        return read_definition(&rows.items[0], mem, out, err);
    *out = untouched(key.kind, mem);
    return is_built_in(key) ? OK : not_found(key, err);
}

status definition_update(meta_store *meta, definition_key key, const definition *changed,
                         int64_t now_ms, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *text;
    TRY(dump(changed->document, &mem, &text, err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(meta, &txn, err));
    int64_t count = 1;
    status result =
        changed->created_ms == 0
            ? insert(txn, key, text, now_ms, err)
            : meta_change(txn,
                          SQL("UPDATE query_definitions SET document = $5, updated_ms = $6,"
                              " version = version + 1" IN_SCOPE " AND name = $4 AND version = $7",
                              SCOPE(key), key.name, text, now_ms, changed->version),
                          &count, err);
    if (result.code == ST_EXISTS || (succeeded(result) && count == 0))
        return fail(err, ST_CONFLICT, "The %s %s was changed meanwhile.", kinds[key.kind].noun,
                    key.name);
    TRY(result);
    return meta_commit(txn, err);
}

status definition_delete(meta_store *meta, definition_key key, error *err) {
    if (is_built_in(key))
        return fail(err, ST_INVALID, "The %s %s cannot be deleted.", kinds[key.kind].noun,
                    key.name);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(meta, &txn, err));
    TRY(check_exists(txn, key, err));
    TRY(meta_run(
        txn, SQL("DELETE FROM query_definitions" IN_SCOPE " AND name = $4", SCOPE(key), key.name),
        err));
    definition_key tables = {DEFINES_TABLE, key.region, .database = key.name};
    if (key.kind == DEFINES_DATABASE)
        TRY(meta_run(txn, SQL("DELETE FROM query_definitions" IN_SCOPE, SCOPE(tables)), err));
    return meta_commit(txn, err);
}

status definitions_list(meta_store *meta, definition_key after, int64_t limit, arena *mem,
                        definition_vec *out, error *err) {
    meta_rows rows;
    TRY(meta_read(meta,
                  SQL("SELECT " COLUMNS " FROM query_definitions" IN_SCOPE " AND name > $4"
                      " UNION ALL SELECT $6, '{}', 0, 0, 0 WHERE $6 > $4 AND NOT EXISTS"
                      " (SELECT 1 FROM query_definitions" IN_SCOPE " AND name = $6)"
                      " ORDER BY 1 LIMIT $5",
                      SCOPE(after), after.name, limit, (kinds[after.kind].built_in ?: "")),
                  mem, &rows, err));
    *out = (definition_vec){0};
    VEC_EACH (row, &rows) {
        definition found;
        TRY(read_definition(row, mem, &found, err));
        VEC_PUSH_IN(mem, out, found);
    }
    return OK;
}
