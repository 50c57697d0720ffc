// libcalve: the public interface of include/calve.h, over a loader and a remote catalog.
#include <calve.h>

#include "base/memory.h"
#include "catalog/remote.h"
#include "net/aws_profiles.h"
#include "net/credential_chain.h"
#include "table/loader.h"

#include <inttypes.h>

#define WRITE_STEP_BYTES (256 * KIB)

typedef struct {
    const char *field;
    const char *cause;
    slice row;
    uint64_t line;
} bad_row;

struct calve_table {
    runtime rt;
    remote_defaults connection;
    arena mem;
    loader *loader; // Null if opening failed.
    json_chunk chunk;
    error err;

    calve_bad_row_handler *handler;
    void *handler_context;
    arena bad_row_mem;
    VEC(bad_row) bad_rows; // Of the commit in hand.
};

static calve_status conclude(calve_table *table, status result) {
    switch (result.code) {
    case ST_OK:
        table->err.text[0] = '\0'; // It may tell of a failure that was overcome.
        return CALVE_OK;
    case ST_INVALID:
        return error_is(&table->err, "BadRow") ? CALVE_BAD_ROW : CALVE_INVALID;
    case ST_NOT_FOUND:
        return CALVE_NOT_FOUND;
    case ST_UNAUTHENTICATED:
    case ST_DENIED:
        return CALVE_DENIED;
    case ST_THROTTLED:
    case ST_UNAVAILABLE:
        return CALVE_TRY_AGAIN;
    case ST_CONFLICT:
        return error_is(&table->err, "Contended") ? CALVE_TRY_AGAIN : CALVE_FAILED;
    case ST_UNKNOWN_OUTCOME:
        return CALVE_UNKNOWN_OUTCOME;
    default:
        return CALVE_FAILED;
    }
}

// Bad rows

static void add_bad_row(void *context, const char *source, const rejection *bad) {
    (void)source;
    calve_table *table = context;
    arena *mem = &table->bad_row_mem;
    if (!table->handler && table->bad_rows.len > 0)
        return;
    VEC_PUSH_IN(mem, &table->bad_rows,
                (bad_row){arena_copy_text(mem, bad->field), arena_copy_text(mem, bad->detail),
                          arena_copy(mem, bad->raw), bad->line});
}

static status confirm_bad_rows(void *context, error *err) {
    const calve_table *table = context;
    const bad_row *first = table->bad_rows.items;
    if (table->handler || !first)
        return OK;
    if (!*first->field)
        return fail_as(err, ST_INVALID, "BadRow", "line %" PRIu64 " of a write: %s", first->line,
                       first->cause);
    return fail_as(err, ST_INVALID, "BadRow", "line %" PRIu64 " of a write, field \"%s\": %s",
                   first->line, first->field, first->cause);
}

static status forget_bad_rows(void *context, error *err) {
    (void)err;
    calve_table *table = context;
    arena_release(&table->bad_row_mem);
    memset(&table->bad_rows, 0, sizeof table->bad_rows);
    return OK;
}

void calve_on_bad_row(calve_table *table, calve_bad_row_handler *handler, void *context) {
    table->handler = handler;
    table->handler_context = context;
    if (table->loader)
        loader_set_bad_rows_fatal(table->loader, !handler);
}

// Opening

static status open_table(calve_table *table, const char *name, const char *const *given,
                         error *err) {
    arena *mem = &table->mem;
    loader_options options = {
        .rt = &table->rt,
        .create = CREATE_TABLE,
        .bad_rows = {add_bad_row, confirm_bad_rows, forget_bad_rows, table, .are_fatal = true},
    };
    if (!table_name_parse(slice_text(name), mem, &options.name))
        return fail(err, ST_INVALID, "'%s' is not a table's name: write NAMESPACE.TABLE",
                    name ?: "");
    json_t *settings = doc_keep(mem, json_object());
    for (; given && given[0]; given += 2) {
        if (!given[1])
            return fail(err, ST_INVALID, "the option %s has no value", given[0]);
        if (text_index(remote_setting_names, given[0]) >= 0)
            doc_set_text(settings, given[0], given[1]);
        else
            TRY(loader_option_set(&options, given[0], given[1], mem, err));
    }
    table->connection.http = http_client_open(NULL);
    table->connection.keys = credentials_default_chain(table->connection.http);
    TRY(aws_default_region(mem, &table->connection.region, err));
    TRY(remote_open_catalog(settings, &table->connection, mem, &options.catalog, err));
    return loader_open(&options, &table->loader, err);
}

calve_status calve_open(const char *name, const char *const *options, calve_table **table) {
    calve_table *opened = NEW(calve_table);
    *table = opened;
    runtime_init(&opened->rt, DEFAULT_MEMORY_BYTES);
    opened->rt.log.threshold = LEVEL_SILENT;
    return conclude(opened, open_table(opened, name, options, &opened->err));
}

void calve_close(calve_table *table) {
    if (!table)
        return;
    loader_close(&table->loader);
    arena_release(&table->mem);
    credentials_close(&table->connection.keys);
    http_client_close(&table->connection.http);
    arena_release(&table->bad_row_mem);
    buffer_release(&table->chunk.text);
    memory_free(table);
}

// Writing

static status check_open(const calve_table *table, error *err) {
    return table->loader ? OK : fail(err, ST_INVALID, "the table was not opened");
}

static status hold_rows(calve_table *table, slice json, error *err) {
    SCOPED(json_chunker_close) json_chunker *chunker = json_chunker_open();
    do {
        buffer_append(json_chunker_input(chunker), slice_take(json, WRITE_STEP_BYTES));
        json = slice_drop(json, WRITE_STEP_BYTES);
        while (json_chunker_next(chunker, json.len == 0, &table->chunk))
            TRY(loader_add(table->loader, "", &table->chunk, err));
    } while (json.len > 0);
    return OK;
}

static status hold_all_or_none(calve_table *table, slice json, error *err) {
    TRY(check_open(table, err));
    loader_holding before = loader_held(table->loader);
    status result = hold_rows(table, json, err);
    if (failed(result))
        loader_take_back(table->loader, before);
    return result;
}

calve_status calve_write(calve_table *table, const char *json, size_t size) {
    return conclude(table, hold_all_or_none(table, slice_of(json, size), &table->err));
}

static status commit(calve_table *table, error *err) {
    TRY(check_open(table, err));
    TRY(forget_bad_rows(table, err));
    TRY(loader_commit(table->loader, err));
    VEC_EACH (bad, &table->bad_rows)
        table->handler(table->handler_context, bad->field, bad->cause, (const char *)bad->row.ptr,
                       bad->row.len);
    return forget_bad_rows(table, err);
}

calve_status calve_commit(calve_table *table) {
    return conclude(table, commit(table, &table->err));
}

void calve_discard(calve_table *table) {
    if (table->loader)
        loader_discard(table->loader);
}

const char *calve_error(const calve_table *table) {
    return table->err.text;
}

const char *calve_version(void) {
    return CALVE_VERSION;
}
