#include "table/first_batch.h"

#include "format/json/infer.h"

enum { MAX_CREATE_ATTEMPTS = 5 };

typedef struct {
    const loader_options *options;
    chunk_spool *rows;
    arena mem;
    json_chunk chunk;
    const char *source;
    bool has_bad_row;
} first_batch;

static status infer_columns(first_batch *b, record_schema *columns, error *err) {
    SCOPED(inferrer_close) inferrer *observer = inferrer_open(columns->schema, &columns->rules);
    VEC_EACH (term, &b->options->partitioning) {
        if (term->transform.kind != TRANSFORM_IDENTITY)
            inferrer_reserve_path(observer,
                                  transform_field_name(term->transform, term->source, &b->mem));
    }
    for (uint64_t offset = 0; offset < chunk_spool_size(b->rows);) {
        TRY(chunk_spool_read(b->rows, &offset, &b->source, &b->chunk, err));
        inferrer_add_chunk(observer, &b->chunk);
    }
    inferred_growth growth;
    TRY(inferrer_finish(observer, 0, &b->mem, &growth, err));
    if (!growth.schema)
        return OK;
    // The catalog will number the fields in this way, and a property names them by number.
    *columns = (record_schema){schema_copy(growth.schema, &b->mem), growth.rules};
    schema_assign_ids(columns->schema);
    return schema_finish(columns->schema, &b->mem, err);
}

static status choose_columns(first_batch *b, record_schema *out, error *err) {
    const loader_options *options = b->options;
    *out = options->declared ? *options->declared : (record_schema){0};
    if (options->declared)
        return options->create == CREATE_UPDATE ? infer_columns(b, out, err) : OK;
    TRY(partition_terms_declare(&options->partitioning, &b->mem, &out->schema, err));
    return infer_columns(b, out, err);
}

static void note_bad_row(void *context, const rejection *bad) {
    first_batch *b = context;
    const bad_row_handler *handler = &b->options->bad_rows;
    b->has_bad_row = true;
    handler->add(handler->context, b->source, bad);
}

static status check_rows(first_batch *b, const record_schema *columns, error *err) {
    const bad_row_handler *handler = &b->options->bad_rows;
    TRY(handler->forget(handler->context, err));
    const shred_plan *plan;
    TRY(shred_plan_compile(columns->schema, &(shred_options){&columns->rules}, &b->mem, &plan,
                           err));
    SCOPED(batch_release) batch rows = {0};
    SCOPED(shredder_close) shredder *checker = shredder_open(plan);
    batch_init(&rows, columns->schema);
    shred_output output = {&rows, note_bad_row, b};
    for (uint64_t offset = 0; offset < chunk_spool_size(b->rows) && !b->has_bad_row;) {
        TRY(chunk_spool_read(b->rows, &offset, &b->source, &b->chunk, err));
        shredder_add_chunk(checker, &b->chunk, &output);
        batch_clear(&rows);
    }
    return handler->confirm(handler->context, err);
}

static status define_table(first_batch *b, table_definition *out, error *err) {
    const loader_options *options = b->options;
    record_schema columns;
    TRY(choose_columns(b, &columns, err));
    if (options->bad_rows.are_fatal)
        TRY(check_rows(b, &columns, err));
    if (columns.schema->leaf_count == 0)
        return fail(err, ST_INVALID,
                    "cannot make the table: no good row has a value to infer a column from");
    partition_spec *spec = ARENA_NEW(&b->mem, partition_spec);
    TRY(partition_terms_bind(&options->partitioning, columns.schema, &b->mem, spec, err));
    json_t *properties = doc_keep(&b->mem, json_deep_copy(options->properties) ?: json_object());
    const char *inferred = inferred_fields_to_property(columns.schema, &columns.rules, &b->mem);
    doc_set_text(properties, INFERRED_FIELDS_PROPERTY, *inferred ? inferred : NULL);
    *out = (table_definition){columns.schema, spec, .properties = properties};
    return OK;
}

// The namespace is made only if it is missing, since making one may not be allowed.
static status create_with_namespace(const loader_options *options,
                                    const table_definition *definition, arena *mem,
                                    loaded_table *out, error *err) {
    status result = client_create_table(options->catalog, options->name, definition, mem, out, err);
    if (result.code != ST_NOT_FOUND)
        return result;
    result = client_create_namespace(options->catalog, options->name.namespace_name, err);
    if (result.code != ST_EXISTS)
        TRY(result);
    return client_create_table(options->catalog, options->name, definition, mem, out, err);
}

static status make_table(first_batch *b, arena *mem, loaded_table *out, bool *made, error *err) {
    const loader_options *options = b->options;
    table_definition definition;
    TRY(define_table(b, &definition, err));
    status result = {ST_UNKNOWN_OUTCOME};
    for (int i = 0; i < MAX_CREATE_ATTEMPTS && result.code == ST_UNKNOWN_OUTCOME; i++)
        result = create_with_namespace(options, &definition, mem, out, err);
    *made = succeeded(result);
    if (result.code == ST_UNKNOWN_OUTCOME) // No row is in doubt.
        return (status){ST_UNAVAILABLE};
    if (result.code != ST_EXISTS)
        return result;
    return client_load_table(options->catalog, options->name, mem, out, err);
}

status table_make_for(const loader_options *options, chunk_spool *rows, arena *mem,
                      loaded_table *out, bool *made, error *err) {
    first_batch b = {options, rows};
    status result = make_table(&b, mem, out, made, err);
    buffer_release(&b.chunk.text);
    arena_release(&b.mem);
    return result;
}
