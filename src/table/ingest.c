#include "table/ingest.h"

#include "base/map.h"
#include "base/memory.h"
#include "format/json/infer.h"
#include "table/evolution.h"
#include "table/sorter.h"
#include "table/widen.h"
#include "table/writer.h"

enum { MAX_PASSES = 60 };

#define USUAL_SORTING_BYTES (64 * MIB)

typedef enum {
    PASS_HOPEFUL,  // Writes, trusting that the schema will do. Inference is too slow to run always.
    PASS_GIVEN_UP, // A hopeful one that met something new.
    PASS_LOOKING,  // Infers, and writes nothing.
    PASS_INFORMED, // Writes with what was inferred. Records that still want more are looked at.
} pass_kind;

// The columns to write, and what goes with them.
typedef struct {
    const schema *schema;
    field_rules rules;
    int32_t last_field_id;
} row_shape;

struct ingest {
    ingest_options options;
    arena mem;
    map too_narrow; // The paths of the longs that must stay so.
    text_vec widened;
    bool may_have_committed;
    int pass_count;

    arena *table_mem;
    loaded_table table;
    arena shape_mem;
    row_shape shape;

    pass_kind pass;
    arena pass_mem;
    inferrer *inferrer;
    shredder *shredder;
    batch rows;
    shred_output output;
    sorter *sorter; // Null unless the rows go through it on their way to the writer.
    table_writer *writer;
    bool is_stored; // The writer has finished.
    data_file_vec files;
    uint64_t good_rows; // Without those in `rows`.
    uint64_t bad_rows;
    status trouble; // The first failure in a call that cannot return one.
    error trouble_text;
};

// Shapes

static status shape_from_table(ingest *in, error *err) {
    const table_metadata *m = in->table.metadata;
    const record_schema *declared = in->options.declared;
    arena *mem = &in->shape_mem;
    arena_release(mem);
    row_shape *shape = &in->shape;
    *shape = (row_shape){m->schema, .last_field_id = m->last_column_id};
    for (size_t i = 0; declared && i < declared->rules.len; i++)
        VEC_PUSH_IN(mem, &shape->rules, declared->rules.items[i]);
    inferred_fields_from_property(m->schema, metadata_property(m, INFERRED_FIELDS_PROPERTY), mem,
                                  &shape->rules);
    if (!declared || !in->options.evolving)
        return OK;
    return schema_absorb(m->schema, declared->schema, &shape->last_field_id, mem, &shape->schema,
                         err);
}

static void adopt_table(ingest *in, const loaded_table *table, arena *mem) {
    if (in->table_mem)
        arena_release(in->table_mem);
    in->table = *table;
    in->table_mem = mem;
}

static status reload_table(ingest *in, error *err) {
    arena *mem = arena_child(&in->mem);
    loaded_table table;
    TRY(client_load_table(in->options.catalog, in->options.name, mem, &table, err));
    if (!text_equal(table.metadata->uuid, in->table.metadata->uuid))
        return fail_as(err, ST_CONFLICT, "TableReplaced",
                       "%s.%s is no longer the table that the rows were written for",
                       in->options.name.namespace_name, in->options.name.name);
    adopt_table(in, &table, mem);
    return OK;
}

// Passes

static void reject_row(void *context, const rejection *bad) {
    ingest *in = context;
    in->bad_rows++;
    in->options.reject(in->options.context, bad);
}

static bool before_large(void *context) {
    const ingest *in = context;
    return in->options.before_large(in->options.context);
}

static void drain_rows(void *context) {
    ingest *in = context;
    if (succeeded(in->trouble))
        in->trouble = in->sorter ? sorter_add(in->sorter, &in->rows, &in->trouble_text)
                                 : table_writer_write(in->writer, &in->rows, &in->trouble_text);
    in->good_rows += in->rows.row_count;
    batch_clear(&in->rows);
}

static void end_pass(ingest *in) {
    if (in->writer && in->options.removes_unused_files && !in->may_have_committed)
        table_writer_abandon(in->writer);
    table_writer_close(&in->writer);
    sorter_close(&in->sorter);
    shredder_close(&in->shredder);
    inferrer_close(&in->inferrer);
    batch_release(&in->rows);
    in->rows = (batch){0};
    arena_release(&in->pass_mem);
    in->is_stored = false;
    in->files = (data_file_vec){0};
    in->good_rows = 0;
    in->bad_rows = 0;
}

// The sorter and the writer then share the memory.
static status start_sorting(ingest *in, table_write_options *writing, error *err) {
    sort_order *order = ARENA_NEW(&in->pass_mem, sort_order);
    error unbound; // A growing table may get the column yet.
    if (failed(
            sort_terms_bind(&in->options.sort, in->shape.schema, &in->pass_mem, order, &unbound)))
        LOG_DEBUG(&in->options.rt->log, "%s", unbound.text);
    if (order->field_count == 0)
        return OK;
    if (sort_orders_agree(order, in->table.metadata->order))
        writing->sort_order_id = in->table.metadata->order->id;
    writing->memory_bytes = (writing->memory_bytes ?: USUAL_SORTING_BYTES) / 2;
    sorter_options sorting = {
        .schema = in->shape.schema,
        .keys = sort_keys_new(order, false, &in->pass_mem),
        .memory_bytes = writing->memory_bytes,
    };
    return sorter_open(in->options.rt, &sorting, &in->sorter, err);
}

static status start_writing(ingest *in, error *err) {
    const ingest_options *options = &in->options;
    shred_options shredding = {&in->shape.rules, options->strict_aws, options->evolving};
    const shred_plan *plan;
    TRY(shred_plan_compile(in->shape.schema, &shredding, &in->pass_mem, &plan, err));
    in->shredder = shredder_open(plan);
    batch_init(&in->rows, in->shape.schema);
    in->output = (shred_output){
        .rows = &in->rows,
        .reject = reject_row,
        .drain = drain_rows,
        .before_large = options->before_large ? before_large : NULL,
        .max_row_bytes = options->max_row_bytes,
        .context = in,
    };
    table_write_options writing = {in->shape.schema, .memory_bytes = options->memory_bytes};
    TRY(start_sorting(in, &writing, err));
    return table_writer_open(options->rt, &in->table, &writing, &in->writer, err);
}

// Catalogs refuse a column that is named like a partition field, which would stop every commit.
static void start_inferring(ingest *in) {
    in->inferrer = inferrer_open(in->shape.schema, &in->shape.rules);
    inferrer_ask_before_large(in->inferrer, in->options.before_large, in->options.context);
    VEC_EACH (spec, &in->table.metadata->specs) {
        for (size_t i = 0; i < spec->field_count; i++)
            inferrer_reserve_path(in->inferrer, spec->fields[i].name);
    }
}

// The pass before it has ended.
static status start_pass(ingest *in, pass_kind kind, error *err) {
    if (++in->pass_count > MAX_PASSES)
        return fail_as(err, ST_CONFLICT, "Contended", "the schema of %s.%s keeps changing",
                       in->options.name.namespace_name, in->options.name.name);
    if (kind != PASS_INFORMED)
        TRY(shape_from_table(in, err));
    if (kind == PASS_HOPEFUL && in->shape.schema->leaf_count == 0 && in->options.evolving)
        kind = PASS_LOOKING;
    in->pass = kind;
    if (kind != PASS_HOPEFUL)
        start_inferring(in);
    return kind == PASS_LOOKING ? OK : start_writing(in, err);
}

static status repeat_pass(ingest *in, pass_kind kind, error *err) {
    end_pass(in);
    return start_pass(in, kind, err);
}

status ingest_open(const ingest_options *options, ingest **out, error *err) {
    SCOPED(ingest_close) ingest *in = NEW(ingest);
    in->options = *options;
    in->table = *options->table;
    TRY(start_pass(in, PASS_HOPEFUL, err));
    *out = in;
    in = NULL;
    return OK;
}

bool ingest_is_writing(const ingest *in) {
    return (in->pass == PASS_HOPEFUL || in->pass == PASS_INFORMED) && succeeded(in->trouble);
}

bool ingest_has_enough(const ingest *in) {
    return in->pass == PASS_GIVEN_UP || failed(in->trouble);
}

// Whether the inferrer must see the input that has just come.
static bool needs_looking_at(ingest *in) {
    if (in->pass == PASS_LOOKING)
        return true;
    if (!shredder_take_growth(in->shredder))
        return false;
    if (in->pass == PASS_HOPEFUL)
        in->pass = PASS_GIVEN_UP;
    return in->pass == PASS_INFORMED;
}

void ingest_add_record(ingest *in, slice record) {
    if (ingest_is_writing(in))
        shredder_add_record(in->shredder, record, &in->output);
    if (needs_looking_at(in))
        inferrer_add_record(in->inferrer, record);
}

void ingest_add_chunk(ingest *in, const json_chunk *chunk) {
    if (ingest_is_writing(in)) {
        shredder_add_chunk(in->shredder, chunk, &in->output);
        drain_rows(in); // While the columns are in the processor's cache.
    }
    if (needs_looking_at(in))
        inferrer_add_chunk(in->inferrer, chunk);
}

uint64_t ingest_row_count(const ingest *in) {
    return in->good_rows + in->bad_rows + in->rows.row_count;
}

size_t ingest_partition_count(ingest *in) {
    if (ingest_is_writing(in)) { // Only the writer knows a row's partition.
        shredder_flush(in->shredder);
        drain_rows(in);
    }
    return in->writer ? table_writer_partition_count(in->writer) : 0;
}

// Growth

// The longs that should become doubles, of those that still may.
static text_vec choose_widening(ingest *in, const inferred_growth *growth) {
    text_vec paths = {0};
    VEC_EACH (id, &growth->to_widen) {
        const char *path = schema_find_id(in->shape.schema, *id)->path;
        error unused;
        if (!set_has(&in->too_narrow, slice_text(path)) &&
            succeeded(widen_check_column(in->table.metadata, path, &unused)))
            VEC_PUSH_IN(&in->mem, &paths, arena_copy_text(&in->mem, path));
    }
    return paths;
}

static void note_widened(ingest *in, const text_vec *paths) {
    VEC_EACH (path, paths)
        VEC_PUSH_IN(&in->mem, &in->widened, *path);
}

// Whatever comes of it, the table is as it now stands afterwards.
static status widen_stored_rows(ingest *in, text_vec paths, error *err) {
    const ingest_options *options = &in->options;
    widening job = {
        .rt = options->rt,
        .catalog = options->catalog,
        .name = options->name,
        .paths = paths,
        .is_unasked = true,
        .removes_unused_files = options->removes_unused_files,
        .memory_bytes = options->memory_bytes,
    };
    arena *mem = arena_child(&in->mem);
    loaded_table widened;
    status result = table_widen(&job, &in->table, mem, &widened, err);
    if (succeeded(result)) {
        note_widened(in, &paths);
        adopt_table(in, &widened, mem);
        return OK;
    }
    if (result.code == ST_CONFLICT)
        return reload_table(in, err);
    if (result.code != ST_INVALID || !error_is(err, "CannotWiden"))
        return result;
    if (paths.len == 1) {
        set_add(&in->too_narrow, slice_text(paths.items[0]));
        return OK;
    }
    // One column's large value must not hold the others back.
    paths.len = 1;
    return widen_stored_rows(in, paths, err);
}

// A file needs a column, even for rows that have no value yet.
static status add_extra_column(row_shape *shape, arena *mem, error *err) {
    field extra = {.name = EXTRA_COLUMN, .type = {TYPE_STRING}};
    schema wanted = {.root = {.type = {TYPE_STRUCT}, .children = &extra, .child_count = 1}};
    VEC_PUSH_IN(mem, &shape->rules, (field_rule){.path = EXTRA_COLUMN, .inferred = true});
    return schema_absorb(shape->schema, &wanted, &shape->last_field_id, mem, &shape->schema, err);
}

static status finish_looking(ingest *in, error *err) {
    row_shape *shape = &in->shape;
    inferred_growth growth;
    TRY(inferrer_finish(in->inferrer, shape->last_field_id, &in->shape_mem, &growth, err));
    text_vec narrow = choose_widening(in, &growth);
    end_pass(in);
    if (narrow.len > 0 && !in->options.replaces) {
        TRY(widen_stored_rows(in, narrow, err));
        return start_pass(in, PASS_LOOKING, err);
    }
    *shape = (row_shape){growth.schema ?: shape->schema, growth.rules, growth.last_field_id};
    if (narrow.len > 0) { // No stored row will stay, so none needs rewriting.
        TRY(schema_widen(shape->schema, &narrow, &shape->last_field_id, &in->shape_mem,
                         &shape->schema, err));
        in->widened = narrow;
    }
    if (shape->schema->leaf_count == 0)
        TRY(add_extra_column(shape, &in->shape_mem, err));
    return start_pass(in, PASS_INFORMED, err);
}

// An informed pass may have had records that the looking one lacked.
static status wants_another_look(ingest *in, bool *wants, error *err) {
    *wants = in->pass == PASS_GIVEN_UP;
    if (in->pass != PASS_INFORMED)
        return OK;
    inferred_growth growth;
    TRY(inferrer_finish(in->inferrer, in->shape.last_field_id, &in->pass_mem, &growth, err));
    *wants = growth.schema || choose_widening(in, &growth).len > 0;
    return OK;
}

// Committing

static void count_unknown_key(void *counts, slice path, uint64_t count) {
    json_object_setn_new(counts, path.len ? (const char *)path.ptr : "", path.len,
                         json_integer((json_int_t)count));
}

static void add_growth(ingest *in, commit_request *request) {
    const row_shape *shape = &in->shape;
    if (shape->schema == in->table.metadata->schema)
        return;
    request->new_schema = shape->schema;
    json_t *properties =
        doc_keep(&in->pass_mem, json_deep_copy(request->properties) ?: json_object());
    const char *inferred = inferred_fields_to_property(shape->schema, &shape->rules, &in->pass_mem);
    doc_set_text(properties, INFERRED_FIELDS_PROPERTY, *inferred ? inferred : NULL);
    request->properties = properties;
}

static void describe_outcome(ingest *in, const commit_request *request, ingest_outcome *out) {
    out->is_committed = true;
    out->good_rows = in->good_rows;
    out->bad_rows = in->bad_rows;
    VEC_EACH (written, &request->added)
        out->file_bytes += (uint64_t)written->size_bytes;
    out->unknown_keys = doc_keep(&in->mem, json_object());
    shredder_take_unknown_keys(in->shredder, count_unknown_key, out->unknown_keys);
    if (request->new_schema)
        schema_list_added(in->table.metadata->schema, request->new_schema, &in->mem,
                          &out->added_columns);
    out->widened_columns = in->widened;
}

static status store_rows(ingest *in, error *err) {
    if (in->is_stored)
        return OK;
    shredder_flush(in->shredder);
    drain_rows(in);
    if (failed(in->trouble)) {
        *err = in->trouble_text;
        return in->trouble;
    }
    if (in->sorter)
        TRY(sorter_drain(in->sorter, in->writer, err));
    in->is_stored = true;
    return table_writer_finish(in->writer, &in->pass_mem, &in->files, err);
}

status ingest_store(ingest *in, error *err) {
    return ingest_is_writing(in) ? store_rows(in, err) : OK;
}

static status commit_rows(ingest *in, commit_request request, ingest_outcome *out, error *err) {
    const ingest_options *options = &in->options;
    request.kind = options->replaces ? COMMIT_REPLACE : COMMIT_APPEND;
    add_growth(in, &request);
    request.added = in->files;
    status result = table_commit(options->rt, options->catalog, options->name, &in->table, &request,
                                 &in->mem, &out->table, err);
    if (result.code == ST_CONFLICT && error_is(err, "SchemaChanged")) {
        end_pass(in);
        TRY(reload_table(in, err));
        return start_pass(in, PASS_HOPEFUL, err);
    }
    // A precondition may have been broken by an attempt of this very commit.
    in->may_have_committed =
        succeeded(result) || result.code == ST_UNKNOWN_OUTCOME || result.code == ST_CONFLICT;
    TRY(result);
    describe_outcome(in, &request, out);
    end_pass(in);
    return OK;
}

status ingest_commit(ingest *in, const commit_request *request, ingest_outcome *out, error *err) {
    *out = (ingest_outcome){0};
    if (in->pass == PASS_LOOKING)
        return finish_looking(in, err);
    bool wants_look;
    TRY(wants_another_look(in, &wants_look, err));
    if (wants_look && succeeded(in->trouble))
        return repeat_pass(in, PASS_LOOKING, err);
    TRY(store_rows(in, err));
    return commit_rows(in, *request, out, err);
}

bool ingest_may_have_committed(const ingest *in) {
    return in->may_have_committed;
}

void ingest_close(ingest **in) {
    ingest *closing = *in;
    if (!closing)
        return;
    end_pass(closing);
    arena_release(&closing->shape_mem);
    arena_release(&closing->mem);
    map_release(&closing->too_narrow);
    memory_free(closing);
    *in = NULL;
}
