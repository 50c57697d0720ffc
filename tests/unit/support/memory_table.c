#include "support/memory_table.h"

#include "base/memory.h"
#include "format/column/row_json.h"
#include "format/iceberg/metadata_update.h"
#include "format/json/shredder.h"
#include "support/check.h"
#include "table/writer.h"

#define LOCATION "s3://warehouse"

typedef struct {
    object_writer writer;
    memory_table *table;
    char *key;
    buffer contents;
} memory_writer;

typedef struct {
    object_reader reader;
    char *location;
    slice contents;
} memory_reader;

static memory_table *table_of_store(object_store *store) {
    return (memory_table *)((char *)store - offsetof(memory_table, store));
}

static status create_object(object_store *store, object_name name, const object_options *options,
                            object_writer **out, error *err) {
    (void)options;
    (void)err;
    memory_writer *w = NEW(memory_writer);
    w->writer = (object_writer){store->backend, sink_to_buffer(&w->contents)};
    w->table = table_of_store(store);
    w->key = memory_copy_text(name.key);
    *out = &w->writer;
    return OK;
}

static status commit_object(object_writer *writer, const object_seal *seal, error *err) {
    (void)seal;
    (void)err;
    memory_writer *w = (memory_writer *)writer;
    buffer *kept = NEW(buffer);
    *kept = buffer_move(&w->contents);
    w->table->written_bytes += kept->len;
    assert_null(map_put(&w->table->objects, slice_text(w->key), kept));
    return OK;
}

static void close_writer(object_writer *writer) {
    memory_writer *w = (memory_writer *)writer;
    buffer_release(&w->contents);
    memory_free(w->key);
    memory_free(w);
}

static status open_object(object_store *store, object_name name, object_reader **out, error *err) {
    const buffer *contents = map_get(&table_of_store(store)->objects, slice_text(name.key));
    if (!contents)
        return fail_as(err, ST_NOT_FOUND, "NoSuchKey", "no such object");
    SCOPED(arena_release) arena mem = {0};
    memory_reader *r = NEW(memory_reader);
    r->location = memory_copy_text(object_location(&mem, name));
    r->contents = buffer_view(contents);
    r->reader = (object_reader){store->backend, source_of_memory(r->location, &r->contents)};
    *out = &r->reader;
    return OK;
}

static void close_reader(object_reader *reader) {
    memory_free(((memory_reader *)reader)->location);
    memory_free(reader);
}

static void free_object(buffer *contents) {
    if (contents)
        buffer_release(contents);
    memory_free(contents);
}

static status remove_objects(object_store *store, const char *bucket, const char *const *keys,
                             size_t count, error *err) {
    (void)bucket;
    (void)err;
    for (size_t i = 0; i < count; i++)
        free_object(map_remove(&table_of_store(store)->objects, slice_text(keys[i])));
    return OK;
}

static status apply(memory_table *t, table_change change, error *err) {
    TRY(requirements_check(t->now.metadata, change.requirements, err));
    return metadata_apply((update_base){t->now.metadata}, change.updates, system_time_ms(), &t->mem,
                          &t->now.metadata, err);
}

static status load_table(catalog_client *c, table_name name, arena *mem, loaded_table *out,
                         error *err) {
    (void)name;
    (void)mem;
    const memory_table *t = (memory_table *)c;
    if (t->loads_fail)
        return fail(err, ST_UNAVAILABLE, "the catalog is down");
    *out = t->now;
    return OK;
}

static status commit_table(catalog_client *c, table_name name, table_change change, arena *mem,
                           loaded_table *out, error *err) {
    (void)name;
    (void)mem;
    memory_table *t = (memory_table *)c;
    commit_fault fault = t->next_fault;
    t->next_fault = FAULT_NONE;
    t->commit_count++;
    if (t->delayed.updates)
        assert_true(succeeded(apply(t, t->delayed, err)));
    t->delayed = (table_change){0};

    if (fault == FAULT_DELAY)
        t->delayed = (table_change){doc_keep(&t->mem, json_deep_copy(change.requirements)),
                                    doc_keep(&t->mem, json_deep_copy(change.updates))};
    if (fault == FAULT_NONE || fault == FAULT_LOSE_REPLY)
        TRY(apply(t, change, err));
    *out = t->now;
    if (fault == FAULT_NONE)
        return OK;
    if (t->after_fault)
        t->after_fault(t);
    return fail(err, ST_UNKNOWN_OUTCOME, "no answer");
}

static char *swap_quotes(slice text, char from, char to, arena *mem) {
    char *swapped = arena_text(mem, text);
    for (char *at = strchr(swapped, from); at; at = strchr(at, from))
        *at = to;
    return swapped;
}

json_t *json_of(const char *text, arena *mem) {
    error err;
    json_t *parsed = NULL;
    assert_ok(
        doc_parse(slice_text(swap_quotes(slice_text(text), '\'', '"', mem)), mem, &parsed, &err));
    return parsed;
}

memory_table *memory_table_open(const char *definition) {
    static const catalog_backend catalog = {.load_table = load_table, .commit = commit_table};
    static const object_backend objects = {
        .create = create_object,
        .commit = commit_object,
        .close_writer = close_writer,
        .open = open_object,
        .close_reader = close_reader,
        .remove = remove_objects,
    };
    error err;
    memory_table *t = NEW(memory_table);
    t->catalog.backend = &catalog;
    t->store.backend = &objects;
    t->now = (loaded_table){.metadata_location = LOCATION "/metadata.json", .objects = &t->store};
    runtime_init(&t->rt, DEFAULT_MEMORY_BYTES);
    assert_ok(metadata_create(json_of(definition, &t->mem), LOCATION, system_time_ms(), &t->mem,
                              &t->now.metadata, &err));
    return t;
}

void memory_table_close(memory_table **t) {
    MAP_EACH (object, &(*t)->objects)
        free_object(object->value);
    map_release(&(*t)->objects);
    arena_release(&(*t)->mem);
    memory_release(t);
}

void memory_table_update(memory_table *t, const char *updates) {
    error err;
    assert_ok(apply(t, (table_change){.updates = json_of(updates, &t->mem)}, &err));
}

buffer *memory_table_object(memory_table *t, const char *location) {
    return map_get(&t->objects, slice_drop(slice_text(location), strlen(LOCATION "/")));
}

static void refuse_rejection(void *context, const rejection *bad) {
    (void)context;
    fail_msg("a test's row was rejected: %s", bad->detail);
}

data_file_vec memory_table_write(memory_table *t, const char *lines) {
    error err;
    const shred_plan *plan = NULL;
    assert_ok(
        shred_plan_compile(t->now.metadata->schema, &(shred_options){0}, &t->mem, &plan, &err));
    SCOPED(shredder_close) shredder *s = shredder_open(plan);
    SCOPED(batch_release) batch rows = {0};
    batch_init(&rows, t->now.metadata->schema);
    shredder_add_record(s, slice_text(swap_quotes(slice_text(lines), '\'', '"', &t->mem)),
                        &(shred_output){&rows, refuse_rejection});
    shredder_flush(s);

    SCOPED(table_writer_close) table_writer *w = NULL;
    data_file_vec files = {0};
    assert_ok(table_writer_open(&t->rt, &t->now, &(table_write_options){0}, &w, &err));
    assert_ok(table_writer_write(w, &rows, &err));
    assert_ok(table_writer_finish(w, &t->mem, &files, &err));
    return files;
}

status memory_table_commit(memory_table *t, const loaded_table *base, const commit_request *request,
                           error *err) {
    loaded_table after;
    return table_commit(&t->rt, &t->catalog, MEMORY_TABLE_NAME, base, request, &t->mem, &after,
                        err);
}

void memory_table_append(memory_table *t, const char *lines) {
    error err;
    commit_request request = {.added = memory_table_write(t, lines)};
    assert_ok(memory_table_commit(t, &t->now, &request, &err));
}

status memory_table_scan(memory_table *t, const scan_options *options, const char **lines,
                         error *err) {
    SCOPED(table_scan_close) table_scan *scan = NULL;
    SCOPED(buffer_release) buffer text = {0};
    TRY(table_scan_open(&t->now, options, &scan, err));
    for (;;) {
        const batch *rows = NULL;
        TRY(table_scan_next(scan, &rows, err));
        if (!rows)
            break;
        TRY(rows_to_json_lines(rows, rows->row_count, &text, err));
    }
    *lines = swap_quotes(buffer_view(&text), '"', '\'', &t->mem);
    return OK;
}

const char *memory_table_rows(memory_table *t) {
    error err;
    const char *lines = NULL;
    assert_ok(memory_table_scan(t, &(scan_options){0}, &lines, &err));
    return lines;
}
