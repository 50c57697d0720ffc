#include "format/parquet/writer.h"

#include "base/memory.h"
#include "format/parquet/footer_writer.h"
#include "format/parquet/schema_writer.h"

#define DEFAULT_ROW_GROUP_BYTES (32 * MIB)

// Rows that compress to almost nothing must still be split up, for engines to share them out.
enum { MAX_ROW_GROUP_ROWS = 1 << 20 };

typedef struct {
    parquet_leaf_metrics metrics;
    kept_range bounds;
} leaf_totals;

struct parquet_writer {
    const schema *schema;
    parquet_write_options options;
    byte_sink sink;
    uint64_t written_bytes;
    parquet_encoder *open_group; // Null until there are rows, and after a flush.
    footer_writer footer;
    leaf_totals *totals;
};

status parquet_writer_open(const schema *s, const parquet_write_options *options, byte_sink to,
                           parquet_writer **out, error *err) {
    codec format = options->codec;
    if (format != CODEC_NONE && format != CODEC_ZSTD && format != CODEC_SNAPPY &&
        format != CODEC_GZIP)
        return fail(err, ST_UNSUPPORTED, "Parquet is written with zstd, snappy, gzip or no codec");
    TRY(field_check_storable(&s->root, err));
    parquet_writer *w = NEW(parquet_writer);
    *w = (parquet_writer){.schema = s, .options = *options, .sink = to};
    if (!w->options.row_group_bytes)
        w->options.row_group_bytes = DEFAULT_ROW_GROUP_BYTES;
    w->totals = NEW_ARRAY(leaf_totals, s->leaf_count);
    for (size_t i = 0; i < s->leaf_count; i++) {
        w->totals[i].metrics.leaf = s->leaves[i];
        w->totals[i].metrics.is_stored = s->leaves[i]->type.kind != TYPE_UNKNOWN;
        w->totals[i].bounds.range = EMPTY_RANGE;
    }
    *out = w;
    return OK;
}

static status emit(parquet_writer *w, slice bytes, error *err) {
    w->written_bytes += bytes.len;
    return bytes.len ? sink_write(&w->sink, bytes, err) : OK;
}

static status start_file(parquet_writer *w, error *err) {
    return w->written_bytes ? OK : emit(w, PARQUET_MAGIC, err);
}

static void add_to_totals(leaf_totals *totals, const written_chunk *chunk) {
    parquet_leaf_metrics *metrics = &totals->metrics;
    metrics->size_bytes += (int64_t)(chunk->dictionary_page.len + chunk->data_pages.len);
    metrics->value_count += (int64_t)chunk->entry_count;
    metrics->null_count += (int64_t)chunk->null_count;
    metrics->nan_count += (int64_t)chunk->nan_count;
    kept_range_widen(&totals->bounds, metrics->leaf->type.kind, chunk->bounds.range);
}

static status write_row_group(parquet_writer *w, parquet_encoder *e, error *err) {
    parquet_encoder_seal(e);
    if (e->row_count > 0) {
        TRY(start_file(w, err));
        footer_writer_add(&w->footer, e, w->written_bytes);
        for (size_t i = 0; i < e->column_count; i++) {
            const written_chunk *chunk = &e->columns[i].chunk;
            add_to_totals(&w->totals[e->columns[i].leaf->first_leaf], chunk);
            TRY(emit(w, buffer_view(&chunk->dictionary_page), err));
            TRY(emit(w, buffer_view(&chunk->data_pages), err));
        }
    }
    parquet_encoder_restart(e);
    return OK;
}

status parquet_writer_write(parquet_writer *w, const batch *rows, error *err) {
    if (!w->open_group)
        w->open_group = parquet_encoder_open(w->schema, &w->options);
    parquet_encoder_write(w->open_group, rows);
    if (w->open_group->row_count >= MAX_ROW_GROUP_ROWS ||
        parquet_encoder_size_bytes(w->open_group) >= w->options.row_group_bytes)
        return write_row_group(w, w->open_group, err);
    return OK;
}

bool parquet_writer_tighten(parquet_writer *w) {
    parquet_encoder *e = w->open_group;
    if (!e)
        return false;
    size_t goal_bytes = parquet_writer_held_bytes(w) / 4 * 3;
    if (parquet_encoder_size_bytes(e) > goal_bytes * 2 / 3) // Buffers have room to spare.
        return false;
    for (size_t i = 0; i < e->column_count; i++)
        column_writer_tighten(&e->columns[i]);
    return parquet_writer_held_bytes(w) <= goal_bytes;
}

status parquet_writer_flush(parquet_writer *w, error *err) {
    if (w->open_group)
        TRY(write_row_group(w, w->open_group, err));
    parquet_encoder_close(&w->open_group);
    return OK;
}

status parquet_writer_append(parquet_writer *w, parquet_encoder *e, error *err) {
    INVARIANT(e->schema->leaf_count == w->schema->leaf_count);
    TRY(parquet_writer_flush(w, err));
    return write_row_group(w, e, err);
}

size_t parquet_writer_held_bytes(const parquet_writer *w) {
    size_t total = footer_writer_size_bytes(&w->footer);
    for (size_t i = 0; i < w->schema->leaf_count; i++) {
        const kept_range *bounds = &w->totals[i].bounds;
        total += sizeof(leaf_totals) + bounds->min_bytes.cap + bounds->max_bytes.cap;
    }
    return total + (w->open_group ? parquet_encoder_held_bytes(w->open_group) : 0);
}

uint64_t parquet_writer_size_bytes(const parquet_writer *w) {
    return w->written_bytes + footer_writer_size_bytes(&w->footer) +
           (w->open_group ? parquet_encoder_size_bytes(w->open_group) : 0);
}

static parquet_summary summarise(const parquet_writer *w, arena *mem) {
    parquet_leaf_metrics *leaves = ARENA_ARRAY(mem, parquet_leaf_metrics, w->schema->leaf_count);
    for (size_t i = 0; i < w->schema->leaf_count; i++) {
        type_kind kind = w->schema->leaves[i]->type.kind;
        leaves[i] = w->totals[i].metrics;
        leaves[i].min = datum_copy(kind, w->totals[i].bounds.range.min, mem);
        leaves[i].max = datum_copy(kind, w->totals[i].bounds.range.max, mem);
    }
    int64_t *splits = ARENA_ARRAY(mem, int64_t, w->footer.groups.len);
    for (size_t i = 0; i < w->footer.groups.len; i++)
        splits[i] = w->footer.groups.items[i].offset;
    return (parquet_summary){.row_count = w->footer.row_count,
                             .size_bytes = (int64_t)w->written_bytes,
                             .leaves = leaves,
                             .leaf_count = w->schema->leaf_count,
                             .split_offsets = splits,
                             .split_count = w->footer.groups.len};
}

status parquet_writer_finish(parquet_writer *w, arena *mem, parquet_summary *out, error *err) {
    TRY(parquet_writer_flush(w, err));
    TRY(start_file(w, err));
    SCOPED(buffer_release) buffer ending = {0};
    footer_writer_finish(&w->footer, w->schema, &w->options, w->written_bytes, &ending);
    TRY(emit(w, buffer_view(&ending), err));
    *out = summarise(w, mem);
    return OK;
}

void parquet_writer_close(parquet_writer **w) {
    if (!*w)
        return;
    parquet_encoder_close(&(*w)->open_group);
    footer_writer_release(&(*w)->footer);
    for (size_t i = 0; i < (*w)->schema->leaf_count; i++)
        kept_range_release(&(*w)->totals[i].bounds);
    memory_free((*w)->totals);
    memory_free(*w);
    *w = NULL;
}
