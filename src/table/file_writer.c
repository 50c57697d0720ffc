#include "table/file_writer.h"

#include "base/memory.h"
#include "base/random.h"
#include "format/iceberg/single_value.h"
#include "table/storage.h"

enum { USUAL_BOUND_LENGTH = 16, USUAL_MEASURED_COLUMNS = 100, MAX_ZSTD_LEVEL = 19 };

static const struct {
    const char *name;
    codec format;
} codecs[] = {
    {"zstd", CODEC_ZSTD},         {"snappy", CODEC_SNAPPY}, {"gzip", CODEC_GZIP},
    {"uncompressed", CODEC_NONE}, {"none", CODEC_NONE},
};

static status read_codec(const table_metadata *m, codec *out, error *err) {
    const char *name = doc_text_or(m->properties, "write.parquet.compression-codec", "zstd");
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        if (slice_equal_folded(slice_text(name), slice_text(codecs[i].name))) {
            *out = codecs[i].format;
            return OK;
        }
    }
    return fail(err, ST_UNSUPPORTED,
                "the table's 'write.parquet.compression-codec' is '%s'; Calve writes zstd, snappy, "
                "gzip or uncompressed",
                name);
}

static status read_parquet_options(const table_metadata *m, const schema *s, arena *mem,
                                   parquet_write_options *out, error *err) {
    int64_t level = metadata_property_int(m, "write.parquet.compression-level", 0);
    int64_t row_group_bytes = metadata_property_int(m, "write.parquet.row-group-size-bytes", 0);
    slice page_version = slice_text(metadata_property(m, "write.parquet.page-version"));
    parquet_property *footer = ARENA_NEW(mem, parquet_property);
    *footer = (parquet_property){"iceberg.schema", doc_dump(mem, doc_keep(mem, schema_to_json(s)))};
    *out = (parquet_write_options){
        .level = (int)MIN(MAX(level, 0), MAX_ZSTD_LEVEL),
        .row_group_bytes = (size_t)MAX(row_group_bytes, 0),
        // Spark's vectorised reader lacks the delta encodings in most releases of Iceberg.
        .classic_encodings = !slice_equal_folded(page_version, SLICE("v2")),
        .properties = footer,
        .property_count = 1,
    };
    return read_codec(m, &out->codec, err);
}

// Leaves *mode alone if the property is absent.
static status read_mode(const table_metadata *m, const char *property, metrics_mode *mode,
                        error *err) {
    const char *value = metadata_property(m, property);
    if (!value)
        return OK;
    slice rest = slice_trim(slice_text(value));
    slice word = slice_cut(&rest, '(');
    uint64_t length = 0;
    if (slice_equal_folded(word, SLICE("none")))
        *mode = (metrics_mode){0};
    else if (slice_equal_folded(word, SLICE("counts")))
        *mode = (metrics_mode){.has_counts = true};
    else if (slice_equal_folded(word, SLICE("full")))
        *mode = (metrics_mode){.has_counts = true, .bound_length = SIZE_MAX};
    else if (slice_equal_folded(word, SLICE("truncate")) &&
             slice_to_u64(slice_cut(&rest, ')'), &length) && length > 0)
        *mode = (metrics_mode){.has_counts = true, .bound_length = length};
    else
        return fail(err, ST_INVALID,
                    "the table's '%s' is '%s', not none, counts, truncate(N) or full", property,
                    value);
    return OK;
}

static bool is_sorted_by(const table_metadata *m, const field *leaf) {
    for (size_t i = 0; i < m->order->field_count; i++)
        if (m->order->fields[i].source_id == leaf->id)
            return true;
    return false;
}

static status read_modes(const table_metadata *m, const schema *s, arena *mem, metrics_mode *modes,
                         error *err) {
    const metrics_mode usual = {.has_counts = true, .bound_length = USUAL_BOUND_LENGTH};
    const char *default_property = "write.metadata.metrics.default";
    int64_t measured_count = metadata_property_int(
        m, "write.metadata.metrics.max-inferred-column-defaults", USUAL_MEASURED_COLUMNS);
    for (size_t i = 0; i < s->leaf_count; i++) {
        const field *leaf = s->leaves[i];
        modes[i] = (int64_t)i < measured_count ? usual : (metrics_mode){0};
        TRY(read_mode(m, default_property, &modes[i], err));
        if (!modes[i].bound_length && is_sorted_by(m, leaf))
            modes[i] = usual;
        TRY(read_mode(m, arena_format(mem, "write.metadata.metrics.column.%s", leaf->path),
                      &modes[i], err));
    }
    return OK;
}

status file_settings_read(const loaded_table *table, const schema *s, arena *mem,
                          file_settings *out, error *err) {
    metrics_mode *modes = ARENA_ARRAY(mem, metrics_mode, s->leaf_count);
    *out = (file_settings){
        .table = *table,
        .schema = s,
        .folder = storage_data_folder(table->metadata, mem),
        .modes = modes,
    };
    TRY(read_parquet_options(table->metadata, s, mem, &out->parquet, err));
    return read_modes(table->metadata, s, mem, modes, err);
}

status file_writer_open(file_writer *w, const file_settings *settings, error *err) {
    SCOPED(buffer_release) buffer location = {0};
    buffer_format(&location, "%s/%s%s.parquet", settings->folder, uuid_random().text,
                  settings->name_suffix ?: "");
    *w = (file_writer){.settings = settings, .location = memory_copy_text(buffer_text(&location))};
    TRY(storage_create(&settings->table, w->location, &w->object, err));
    return parquet_writer_open(settings->schema, &settings->parquet, w->object->sink, &w->parquet,
                               err);
}

static void add_bounds(metrics_builder *metrics, const parquet_leaf_metrics *found, size_t length) {
    const field *leaf = found->leaf;
    SCOPED(buffer_release) buffer bound = {0};
    lower_bound_encode(&bound, leaf->type.kind, found->min, length);
    metrics_add_bound(metrics, METRIC_LOWER_BOUNDS, leaf->id, buffer_view(&bound));
    bound.len = 0;
    if (upper_bound_encode(&bound, leaf->type.kind, found->max, length))
        metrics_add_bound(metrics, METRIC_UPPER_BOUNDS, leaf->id, buffer_view(&bound));
}

static void add_leaf(metrics_builder *metrics, const parquet_leaf_metrics *found,
                     metrics_mode mode) {
    const field *leaf = found->leaf;
    if (!found->is_stored || !mode.has_counts || leaf->parent->type.kind == TYPE_VARIANT)
        return;
    metrics_add_count(metrics, METRIC_COLUMN_SIZES, leaf->id, found->size_bytes);

    // Inside a list or a map an empty one counts as a null, which would mislead a filter.
    if (leaf->rep_level > 0)
        return;
    metrics_add_count(metrics, METRIC_VALUE_COUNTS, leaf->id, found->value_count);
    metrics_add_count(metrics, METRIC_NULL_COUNTS, leaf->id, found->null_count);
    if (leaf->type.kind == TYPE_FLOAT || leaf->type.kind == TYPE_DOUBLE)
        metrics_add_count(metrics, METRIC_NAN_COUNTS, leaf->id, found->nan_count);
    if (mode.bound_length && !found->min.is_null && !found->max.is_null)
        add_bounds(metrics, found, mode.bound_length);
}

status file_writer_finish(file_writer *w, arena *mem, data_file *out, error *err) {
    SCOPED(arena_release) arena scratch = {0};
    parquet_summary summary;
    TRY_IN(parquet_writer_finish(w->parquet, &scratch, &summary, err), err, "%s", w->location);
    TRY_IN(object_commit(w->object, err), err, "%s", w->location);

    *out = data_file_blank();
    out->path = arena_copy_text(mem, w->location);
    out->format = "PARQUET";
    out->record_count = summary.row_count;
    out->size_bytes = summary.size_bytes;
    for (size_t i = 0; i < summary.split_count; i++)
        VEC_PUSH_IN(mem, &out->split_offsets, summary.split_offsets[i]);
    metrics_builder metrics = {0};
    for (size_t i = 0; i < summary.leaf_count; i++)
        add_leaf(&metrics, &summary.leaves[i], w->settings->modes[i]);
    metrics_finish(&metrics, mem, out);
    return OK;
}

void file_writer_release(file_writer *w) {
    parquet_writer_close(&w->parquet);
    object_writer_close(&w->object);
    memory_free(w->location);
    *w = (file_writer){0};
}
