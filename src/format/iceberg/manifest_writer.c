#include "base/memory.h"
#include "format/iceberg/avro_fields.h"
#include "format/iceberg/manifest.h"
#include "format/iceberg/manifest_ids.h"
#include "format/iceberg/single_value.h"

#include <math.h>

// clang-format off
#define METRIC(id, name, key_id, value_id, value_type) AVRO_OPTIONAL(id, name,                     \
    "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":"                                       \
    AVRO_RECORD_OF("k" #key_id "_v" #value_id,                                                     \
        AVRO_REQUIRED(key_id, "key", AVRO_TYPE("int")) ","                                         \
        AVRO_REQUIRED(value_id, "value", AVRO_TYPE(value_type))) "}")

// Takes the partition's fields, then V3's. The metrics are in the order of metric_kind.
static const char entry_schema_format[] = AVRO_RECORD_OF("manifest_entry",
    AVRO_REQUIRED(ID_STATUS, "status", AVRO_TYPE("int")) ","
    AVRO_OPTIONAL(ID_SNAPSHOT, "snapshot_id", AVRO_TYPE("long")) ","
    AVRO_OPTIONAL(ID_DATA_SEQUENCE, "sequence_number", AVRO_TYPE("long")) ","
    AVRO_OPTIONAL(ID_FILE_SEQUENCE, "file_sequence_number", AVRO_TYPE("long")) ","
    AVRO_REQUIRED(ID_DATA_FILE, "data_file", AVRO_RECORD_OF("r2",
        AVRO_REQUIRED(ID_CONTENT, "content", AVRO_TYPE("int")) ","
        AVRO_REQUIRED(ID_FILE_PATH, "file_path", AVRO_TYPE("string")) ","
        AVRO_REQUIRED(ID_FILE_FORMAT, "file_format", AVRO_TYPE("string")) ","
        AVRO_REQUIRED(ID_PARTITION, "partition",
            "{\"type\":\"record\",\"name\":\"r102\",\"fields\":%s}") ","
        AVRO_REQUIRED(ID_RECORD_COUNT, "record_count", AVRO_TYPE("long")) ","
        AVRO_REQUIRED(ID_FILE_SIZE, "file_size_in_bytes", AVRO_TYPE("long")) ","
        METRIC(ID_COLUMN_SIZES, "column_sizes", 117, 118, "long") ","
        METRIC(ID_VALUE_COUNTS, "value_counts", 119, 120, "long") ","
        METRIC(ID_NULL_COUNTS, "null_value_counts", 121, 122, "long") ","
        METRIC(ID_NAN_COUNTS, "nan_value_counts", 138, 139, "long") ","
        METRIC(ID_LOWER_BOUNDS, "lower_bounds", 126, 127, "bytes") ","
        METRIC(ID_UPPER_BOUNDS, "upper_bounds", 129, 130, "bytes") ","
        AVRO_OPTIONAL(ID_KEY_METADATA, "key_metadata", AVRO_TYPE("bytes")) ","
        AVRO_OPTIONAL(ID_SPLIT_OFFSETS, "split_offsets", AVRO_LIST_OF(133, AVRO_TYPE("long"))) ","
        AVRO_OPTIONAL(ID_EQUALITY_IDS, "equality_ids", AVRO_LIST_OF(136, AVRO_TYPE("int"))) ","
        AVRO_OPTIONAL(ID_SORT_ORDER, "sort_order_id", AVRO_TYPE("int")) ","
        AVRO_OPTIONAL(ID_REFERENCED_FILE, "referenced_data_file", AVRO_TYPE("string")) "%s")));

static const char v3_fields[] = ","
    AVRO_OPTIONAL(ID_FIRST_ROW_ID, "first_row_id", AVRO_TYPE("long")) ","
    AVRO_OPTIONAL(ID_CONTENT_OFFSET, "content_offset", AVRO_TYPE("long")) ","
    AVRO_OPTIONAL(ID_CONTENT_SIZE, "content_size_in_bytes", AVRO_TYPE("long"));
// clang-format on

// The values that one partition field has taken. The bounds are single values.
typedef struct {
    bool has_null;
    bool has_nan;
    bool has_bounds;
    buffer lower;
    buffer upper;
} value_range;

struct manifest_writer {
    manifest_layout layout;
    avro_writer avro;
    manifest_file described;
    value_range *ranges;
};

manifest_writer *manifest_writer_open(const manifest_layout *layout) {
    const partition_spec *spec = layout->partition->spec;
    manifest_writer *w = NEW(manifest_writer);
    w->layout = *layout;
    w->ranges = NEW_ARRAY(value_range, spec->field_count);
    w->described = (manifest_file){
        .spec_id = spec->id,
        .holds_deletes = layout->holds_deletes,
        .min_sequence_number = NOT_GIVEN,
        .first_row_id = NOT_GIVEN,
    };

    SCOPED(arena_release) arena mem = {0};
    const json_t *table_schema = doc_keep(&mem, schema_to_json(layout->schema));
    const json_t *spec_fields = doc_keep(&mem, partition_fields_to_json(spec));
    const json_t *tuple_fields = doc_keep(&mem, partition_avro_fields(layout->partition));
    const avro_attribute attributes[] = {
        {"schema", slice_text(doc_dump(&mem, table_schema))},
        number_attribute("schema-id", layout->schema->id, &mem),
        {"partition-spec", slice_text(doc_dump(&mem, spec_fields))},
        number_attribute("partition-spec-id", spec->id, &mem),
        number_attribute("format-version", layout->format_version, &mem),
        {"content", layout->holds_deletes ? SLICE("deletes") : SLICE("data")},
    };
    const char *entry_schema = arena_format(&mem, entry_schema_format, doc_dump(&mem, tuple_fields),
                                            layout->format_version >= 3 ? v3_fields : "");
    avro_writer_start(&w->avro, entry_schema, attributes, COUNT_OF(attributes));
    return w;
}

static void write_metric(buffer *out, metric_map metric) {
    if (!avro_write_presence(out, metric.count > 0))
        return;
    avro_write_long(out, (int64_t)metric.count);
    buffer_append(out, metric.pairs);
    avro_write_long(out, 0);
}

static void write_numbers(buffer *out, const number_vec *numbers) {
    if (!avro_write_presence(out, numbers->len > 0))
        return;
    avro_write_long(out, (int64_t)numbers->len);
    VEC_EACH (number, numbers)
        avro_write_long(out, *number);
    avro_write_long(out, 0);
}

static void write_file(buffer *out, const manifest_layout *layout, const data_file *f) {
    avro_write_long(out, f->content);
    avro_write_bytes(out, slice_text(f->path));
    avro_write_bytes(out, slice_text(f->format));
    partition_encode(out, layout->partition, f->partition);
    avro_write_long(out, f->record_count);
    avro_write_long(out, f->size_bytes);
    for (metric_kind kind = 0; kind < METRIC_KIND_COUNT; kind++)
        write_metric(out, f->metrics[kind]);
    write_optional_bytes(out, f->key_metadata);
    write_numbers(out, &f->split_offsets);
    write_numbers(out, &f->equality_ids);
    write_optional_long(out, f->sort_order_id);
    write_optional_bytes(out, slice_text(f->referenced_path));
    if (layout->format_version >= 3) {
        write_optional_long(out, f->first_row_id);
        write_optional_long(out, f->content_offset);
        write_optional_long(out, f->content_size_bytes);
    }
}

static int compare_with_bound(type_kind kind, datum value, const buffer *bound) {
    datum stored;
    INVARIANT(single_value_decode(buffer_view(bound), kind, &stored));
    return datum_compare(kind, value, stored);
}

static void set_bound(buffer *bound, type_kind kind, datum value) {
    bound->len = 0;
    single_value_encode(bound, kind, value);
}

static void widen_range(value_range *range, type_kind kind, datum value) {
    if (value.is_null) {
        range->has_null = true;
        return;
    }
    if ((kind == TYPE_FLOAT || kind == TYPE_DOUBLE) && isnan(value.real)) {
        range->has_nan = true;
        return;
    }
    if (!range->has_bounds || compare_with_bound(kind, value, &range->lower) < 0)
        set_bound(&range->lower, kind, value);
    if (!range->has_bounds || compare_with_bound(kind, value, &range->upper) > 0)
        set_bound(&range->upper, kind, value);
    range->has_bounds = true;
}

static void describe_entry(manifest_writer *w, const manifest_entry *entry) {
    manifest_file *described = &w->described;
    described->file_counts[entry->state]++;
    described->row_counts[entry->state] =
        amount_add(described->row_counts[entry->state], entry->file.record_count);

    int64_t sequence = entry->data_sequence_number;
    bool is_least =
        described->min_sequence_number == NOT_GIVEN || sequence < described->min_sequence_number;
    if (entry->state != ENTRY_DELETED && sequence != NOT_GIVEN && is_least)
        described->min_sequence_number = sequence;

    const partition_type *partition = w->layout.partition;
    for (size_t i = 0; i < partition->spec->field_count; i++)
        widen_range(&w->ranges[i], partition->types[i].kind, entry->file.partition[i]);
}

void manifest_writer_add(manifest_writer *w, const manifest_entry *entry) {
    buffer *out = &w->avro.record;
    avro_write_long(out, entry->state);
    write_optional_long(out, entry->snapshot_id);
    write_optional_long(out, entry->data_sequence_number);
    write_optional_long(out, entry->file_sequence_number);
    write_file(out, &w->layout, &entry->file);
    avro_writer_end_record(&w->avro);
    describe_entry(w, entry);
}

size_t manifest_writer_size_bytes(const manifest_writer *w) {
    return w->avro.output.len;
}

slice manifest_writer_finish(manifest_writer *w, arena *mem, manifest_file *out) {
    slice bytes = avro_writer_finish(&w->avro);
    *out = w->described;
    out->size_bytes = (int64_t)bytes.len;
    for (size_t i = 0; i < w->layout.partition->spec->field_count; i++) {
        const value_range *range = &w->ranges[i];
        field_summary summary = {.contains_null = range->has_null, .contains_nan = range->has_nan};
        if (range->has_bounds) {
            summary.lower_bound = arena_copy(mem, buffer_view(&range->lower));
            summary.upper_bound = arena_copy(mem, buffer_view(&range->upper));
        }
        VEC_PUSH_IN(mem, &out->partitions, summary);
    }
    return bytes;
}

void manifest_writer_close(manifest_writer **w) {
    if (!*w)
        return;
    for (size_t i = 0; i < (*w)->layout.partition->spec->field_count; i++) {
        buffer_release(&(*w)->ranges[i].lower);
        buffer_release(&(*w)->ranges[i].upper);
    }
    memory_free((*w)->ranges);
    avro_writer_release(&(*w)->avro);
    memory_release(w);
}
