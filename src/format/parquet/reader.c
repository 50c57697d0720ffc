#include "format/parquet/reader.h"

#include "format/parquet/column_reader.h"
#include "format/parquet/unshred.h"

#define DEFAULT_BATCH_BYTES (4 * MIB)
#define DEFAULT_READ_AHEAD_BYTES (4 * MIB)

enum { DEFAULT_BATCH_ROWS = 8192 };

// One column being read. A batch ends where its shortest column does, so the others may be ahead.
typedef struct {
    column_reader reader;
    column ahead;
    size_t ahead_rows;
    column *target; // In the batch, or a part of a shredded variant.
} input;

typedef struct {
    const file_field *group;
    size_t value_leaf;
    column *parts;
} shredded_variant;

struct parquet_reader {
    arena mem;
    byte_source source;
    parquet_read_options options;
    file_window tail;
    parquet_footer footer;
    file_schema stored;
    page_source pages;
    chunk_location *chunks;
    VEC(input) inputs;
    VEC(shredded_variant) variants;
    batch rows;
    int64_t group_rows_left;
    size_t next_batch_rows;
};

static void add_input(parquet_reader *r, const leaf_plan *plan, column *target) {
    input added = {.target = target};
    column_reader_init(&added.reader, plan, &r->pages);
    column_init(&added.ahead, plan->leaf);
    VEC_PUSH(&r->inputs, added);
}

// Reads each leaf under `f` just as the file has it.
static void add_variant_parts(parquet_reader *r, const shredded_variant *variant,
                              const file_field *f) {
    for (size_t i = 0; i < f->child_count; i++)
        add_variant_parts(r, variant, &f->children[i]);
    if (!f->element)
        return;
    field *leaf = ARENA_NEW(&r->mem, field);
    *leaf = (field){.type = f->type, .def_level = f->def_level, .rep_level = f->rep_level};
    leaf->path = r->options.schema->leaves[variant->value_leaf]->parent->path;
    leaf_plan *plan = ARENA_NEW(&r->mem, leaf_plan);
    *plan = (leaf_plan){leaf, f, f->type.kind != TYPE_UNKNOWN, f->rep_level};
    for (uint8_t level = 0; level <= f->def_level; level++)
        plan->def_levels[level] = level;
    column *part = &variant->parts[f->first_column - variant->group->first_column];
    column_init(part, leaf);
    add_input(r, plan, part);
}

static status add_variant(parquet_reader *r, const leaf_plan *plan, error *err) {
    TRY(unshred_check(plan->shredded, err));
    shredded_variant variant = {plan->shredded, plan->leaf->first_leaf,
                                ARENA_ARRAY(&r->mem, column, plan->shredded->column_count)};
    VEC_PUSH(&r->variants, variant);
    add_variant_parts(r, &variant, plan->shredded);
    return OK;
}

static status prepare(parquet_reader *r, error *err) {
    parquet_read_options *options = &r->options;
    TRY(footer_read(&r->tail, options->read_ahead_bytes, &r->mem, &r->footer, err));
    TRY(file_schema_build(&r->footer, &r->mem, &r->stored, err));
    bool uses_own_schema = !options->schema;
    if (uses_own_schema)
        TRY(file_schema_to_iceberg(&r->stored, &r->mem, &options->schema, err));
    leaf_plan *plans = ARENA_ARRAY(&r->mem, leaf_plan, options->schema->leaf_count);
    TRY(plan_projection(&r->stored, options, uses_own_schema, &r->mem, plans, err));
    batch_init(&r->rows, options->schema);
    for (size_t i = 0; i < options->schema->leaf_count; i++) {
        if (plans[i].shredded)
            TRY(add_variant(r, &plans[i], err));
        else
            add_input(r, &plans[i], &r->rows.columns[i]);
    }
    r->chunks = ARENA_ARRAY(&r->mem, chunk_location, r->stored.root.column_count);
    r->pages.tail = &r->tail;
    r->pages.read_ahead_bytes = options->read_ahead_bytes / MAX(r->inputs.len, 1);
    r->next_batch_rows = options->batch_rows;
    return OK;
}

status parquet_reader_open(byte_source from, const parquet_read_options *options,
                           parquet_reader **out, error *err) {
    SCOPED(parquet_reader_close) parquet_reader *r = NEW(parquet_reader);
    r->source = from;
    r->source.name = arena_copy_text(&r->mem, from.name);
    r->tail.source = &r->source;
    r->options = *options;
    if (!options->batch_rows)
        r->options.batch_rows = DEFAULT_BATCH_ROWS;
    if (!options->batch_bytes)
        r->options.batch_bytes = DEFAULT_BATCH_BYTES;
    if (!options->read_ahead_bytes)
        r->options.read_ahead_bytes = DEFAULT_READ_AHEAD_BYTES;
    TRY_IN(prepare(r, err), err, "%s", from.name);
    *out = r;
    r = NULL;
    return OK;
}

const schema *parquet_reader_schema(const parquet_reader *r) {
    return r->options.schema;
}

int64_t parquet_reader_row_count(const parquet_reader *r) {
    return r->footer.row_count;
}

static status start_row_group(parquet_reader *r, error *err) {
    TRY(footer_next_row_group(&r->footer, r->chunks, r->stored.root.column_count,
                              &r->group_rows_left, err));
    for (size_t i = 0; i < r->inputs.len && r->group_rows_left > 0; i++)
        column_reader_start(&r->inputs.items[i].reader, r->chunks);
    return OK;
}

// Reads each column up to *row_count rows, and lowers that to what fits in a batch.
static status read_ahead(parquet_reader *r, size_t *row_count, error *err) {
    size_t bytes_left = r->options.batch_bytes;
    VEC_EACH (in, &r->inputs) {
        size_t max_bytes = MAX(bytes_left, r->options.batch_bytes / r->inputs.len);
        size_t added = 0;
        if (in->ahead_rows < *row_count)
            TRY_IN(column_reader_read(&in->reader, *row_count - in->ahead_rows, max_bytes,
                                      &in->ahead, &added, err),
                   err, "column %s", in->ahead.leaf->path);
        in->ahead_rows += added;
        *row_count = MIN(*row_count, in->ahead_rows);
        bytes_left -= MIN(bytes_left, column_size_bytes(&in->ahead));
    }
    return OK;
}

static void swap_columns(column *a, column *b) {
    column held = *a;
    *a = *b;
    *b = held;
}

// Moves the first rows that were read ahead to the target, with no copy if they are all there is.
static void hand_over(input *in, size_t row_count) {
    column_clear(in->target);
    swap_columns(in->target, &in->ahead);
    in->ahead_rows -= row_count;
    if (in->ahead_rows == 0)
        return;
    SCOPED(column_release) column all = *in->target;
    column_init(in->target, all.leaf);
    column_cursor at = {&all};
    column_append_next_rows(in->target, &at, row_count);
    column_append_next_rows(&in->ahead, &at, in->ahead_rows);
}

static status read_batch(parquet_reader *r, error *err) {
    size_t row_count = MIN(r->next_batch_rows, (uint64_t)r->group_rows_left);
    TRY(read_ahead(r, &row_count, err));
    r->group_rows_left -= (int64_t)row_count;
    batch_clear(&r->rows);
    r->rows.row_count = row_count;
    VEC_EACH (in, &r->inputs) {
        hand_over(in, row_count);
        if (r->group_rows_left == 0 && !column_reader_is_at_end(&in->reader))
            return fail(err, ST_CORRUPT, "column %s: it has more rows than its row group",
                        in->ahead.leaf->path);
    }
    VEC_EACH (variant, &r->variants) {
        column *value = &r->rows.columns[variant->value_leaf];
        TRY_IN(unshred_variants(variant->group, variant->parts, value - 1, value, err), err,
               "column %s", value->leaf->parent->path);
    }
    // Aim under the limit, so that columns seldom stop short of each other.
    size_t row_bytes = 1 + (batch_size_bytes(&r->rows) / row_count);
    r->next_batch_rows =
        MIN(r->options.batch_rows, 1 + (r->options.batch_bytes / row_bytes * 3 / 4));
    return OK;
}

status parquet_reader_next(parquet_reader *r, batch **out, error *err) {
    *out = NULL;
    while (r->group_rows_left == 0 && r->footer.row_groups_left > 0)
        TRY_IN(start_row_group(r, err), err, "%s", r->source.name);
    if (r->group_rows_left == 0)
        return OK;
    TRY_IN(read_batch(r, err), err, "%s", r->source.name);
    *out = &r->rows;
    return OK;
}

void parquet_reader_close(parquet_reader **r) {
    parquet_reader *reader = *r;
    if (!reader)
        return;
    VEC_EACH (in, &reader->inputs) {
        column_reader_release(&in->reader);
        column_release(&in->ahead);
        column_release(in->target);
    }
    vec_release(&reader->inputs);
    vec_release(&reader->variants);
    batch_release(&reader->rows);
    compressor_release(&reader->pages.unpacker);
    buffer_release(&reader->tail.bytes);
    arena_release(&reader->mem);
    memory_free(reader);
    *r = NULL;
}
