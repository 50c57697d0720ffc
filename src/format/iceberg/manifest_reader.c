#include "format/iceberg/avro_fields.h"
#include "format/iceberg/manifest.h"
#include "format/iceberg/manifest_ids.h"

enum { MAX_LIST_ITEMS = 1 << 16 };

// The entry being read.
typedef struct {
    cursor *from;
    arena *mem;
    const partition_type *partition;
    metrics_builder metrics;
    manifest_entry *entry;
} decoder;

status manifest_reader_open(manifest_reader *r, slice bytes, const manifest_file *listed,
                            const partition_type *partition, error *err) {
    *r = (manifest_reader){
        .listed = listed, .partition = partition, .next_row_id = listed->first_row_id};
    return avro_reader_open(&r->avro, bytes, err);
}

void manifest_reader_release(manifest_reader *r) {
    avro_reader_release(&r->avro);
}

// A map with int keys is stored as an array of two-field records.
static void read_metric(decoder *d, const avro_type *type, metric_kind kind) {
    cursor *c = d->from;
    avro_items items = avro_read_array(c, type);
    while (avro_next_item(c, &items)) {
        const avro_type *pair = avro_read_record(c, items.item);
        if (!pair || pair->member_count != 2 || d->metrics.counts[kind] == MAX_LIST_ITEMS) {
            cursor_fail(c);
            return;
        }
        int32_t field_id = (int32_t)avro_read_integer(c, pair->members[0].type, 0);
        const avro_type *value = avro_branch(c, pair->members[1].type);
        if (value->kind == AVRO_NULL)
            continue;
        if (metric_is_bound(kind))
            metrics_add_bound(&d->metrics, kind, field_id, avro_read_bytes(c, value));
        else
            metrics_add_count(&d->metrics, kind, field_id, avro_read_integer(c, value, 0));
    }
}

static void read_numbers(decoder *d, const avro_type *type, int64_t max, number_vec *into) {
    avro_items items = avro_read_array(d->from, type);
    while (avro_next_item(d->from, &items)) {
        VEC_PUSH_IN(d->mem, into, read_natural(d->from, items.item, max));
        if (into->len > MAX_LIST_ITEMS)
            cursor_fail(d->from);
    }
}

static void read_file_member(decoder *d, const avro_member *member) {
    cursor *c = d->from;
    const avro_type *type = member->type;
    data_file *f = &d->entry->file;
    switch (member->field_id) {
    case ID_CONTENT: {
        int64_t content = read_natural(c, type, CONTENT_EQUALITY_DELETES);
        f->content = content == NOT_GIVEN ? CONTENT_DATA : (file_content)content;
        break;
    }
    case ID_FILE_PATH:
        f->path = read_optional_text(c, type, d->mem);
        break;
    case ID_FILE_FORMAT:
        f->format = read_optional_text(c, type, d->mem);
        break;
    case ID_PARTITION:
        f->partition = partition_decode(c, type, d->partition, d->mem);
        break;
    case ID_RECORD_COUNT:
        f->record_count = read_natural(c, type, MAX_AMOUNT);
        break;
    case ID_FILE_SIZE:
        f->size_bytes = read_natural(c, type, MAX_AMOUNT);
        break;
    case ID_COLUMN_SIZES:
        read_metric(d, type, METRIC_COLUMN_SIZES);
        break;
    case ID_VALUE_COUNTS:
        read_metric(d, type, METRIC_VALUE_COUNTS);
        break;
    case ID_NULL_COUNTS:
        read_metric(d, type, METRIC_NULL_COUNTS);
        break;
    case ID_NAN_COUNTS:
        read_metric(d, type, METRIC_NAN_COUNTS);
        break;
    case ID_LOWER_BOUNDS:
        read_metric(d, type, METRIC_LOWER_BOUNDS);
        break;
    case ID_UPPER_BOUNDS:
        read_metric(d, type, METRIC_UPPER_BOUNDS);
        break;
    case ID_KEY_METADATA:
        f->key_metadata = read_optional_bytes(c, type, d->mem);
        break;
    case ID_SPLIT_OFFSETS:
        read_numbers(d, type, MAX_AMOUNT, &f->split_offsets);
        break;
    case ID_EQUALITY_IDS:
        read_numbers(d, type, INT32_MAX, &f->equality_ids);
        break;
    case ID_SORT_ORDER:
        f->sort_order_id = read_natural(c, type, INT32_MAX);
        break;
    case ID_FIRST_ROW_ID:
        f->first_row_id = read_natural(c, type, INT64_MAX);
        break;
    case ID_REFERENCED_FILE:
        f->referenced_path = read_optional_text(c, type, d->mem);
        break;
    case ID_CONTENT_OFFSET:
        f->content_offset = read_natural(c, type, MAX_AMOUNT);
        break;
    case ID_CONTENT_SIZE:
        f->content_size_bytes = read_natural(c, type, MAX_AMOUNT);
        break;
    default:
        avro_skip(c, type);
    }
}

static void read_entry_member(decoder *d, const avro_member *member) {
    cursor *c = d->from;
    switch (member->field_id) {
    case ID_STATUS: {
        int64_t state = read_natural(c, member->type, ENTRY_DELETED);
        d->entry->state = state == NOT_GIVEN ? ENTRY_STATE_COUNT : (entry_state)state;
        break;
    }
    case ID_SNAPSHOT:
        d->entry->snapshot_id = avro_read_integer(c, member->type, NO_SNAPSHOT);
        break;
    case ID_DATA_SEQUENCE:
        d->entry->data_sequence_number = read_natural(c, member->type, INT64_MAX);
        break;
    case ID_FILE_SEQUENCE:
        d->entry->file_sequence_number = read_natural(c, member->type, INT64_MAX);
        break;
    case ID_DATA_FILE: {
        const avro_type *record = avro_read_record(c, member->type);
        for (size_t i = 0; record && i < record->member_count; i++)
            read_file_member(d, &record->members[i]);
        break;
    }
    default:
        avro_skip(c, member->type);
    }
}

static void read_entry(manifest_reader *r, arena *mem, manifest_entry *out) {
    *out = (manifest_entry){
        .state = ENTRY_STATE_COUNT,
        .snapshot_id = NO_SNAPSHOT,
        .data_sequence_number = NOT_GIVEN,
        .file_sequence_number = NOT_GIVEN,
        .file = data_file_blank(),
        .origin = r->listed,
    };
    out->file.spec_id = r->partition->spec->id;
    out->file.record_count = NOT_GIVEN;
    out->file.size_bytes = NOT_GIVEN;
    decoder d = {.from = &r->avro.record, .mem = mem, .partition = r->partition, .entry = out};
    const avro_type *record = avro_read_record(d.from, r->avro.schema);
    for (size_t i = 0; record && i < record->member_count; i++)
        read_entry_member(&d, &record->members[i]);
    metrics_finish(&d.metrics, mem, &out->file);
}

static void inherit(manifest_reader *r, manifest_entry *entry) {
    const manifest_file *listed = r->listed;
    if (entry->snapshot_id == NO_SNAPSHOT)
        entry->snapshot_id = listed->added_snapshot_id;

    // V1 has no sequence numbers: all of them count as 0, which is then the manifest's too.
    bool inherits = entry->state == ENTRY_ADDED || listed->sequence_number == 0;
    if (inherits && entry->data_sequence_number == NOT_GIVEN)
        entry->data_sequence_number = listed->sequence_number;
    if (inherits && entry->file_sequence_number == NOT_GIVEN)
        entry->file_sequence_number = listed->sequence_number;

    bool needs_row_ids = entry->state != ENTRY_DELETED && entry->file.first_row_id == NOT_GIVEN;
    if (needs_row_ids && !listed->holds_deletes && r->next_row_id != NOT_GIVEN) {
        entry->file.first_row_id = r->next_row_id;
        r->next_row_id = amount_add(r->next_row_id, entry->file.record_count);
    }
}

static status check_fields(const manifest_reader *r, const manifest_entry *entry, error *err) {
    const data_file *f = &entry->file;
    if (r->avro.record.failed)
        return fail(err, ST_CORRUPT, "an entry is damaged, or does not fit partition spec %d",
                    f->spec_id);
    bool has_partition = f->partition || !r->partition->spec->field_count;
    if (entry->state == ENTRY_STATE_COUNT || !f->path || !f->format || !has_partition ||
        f->record_count == NOT_GIVEN || f->size_bytes == NOT_GIVEN)
        return fail(err, ST_CORRUPT, "an entry lacks a required field");
    if ((f->content != CONTENT_DATA) != r->listed->holds_deletes)
        return fail(err, ST_CORRUPT, "data files and delete files are mixed up at %s", f->path);
    if (f->content == CONTENT_EQUALITY_DELETES && !f->equality_ids.len)
        return fail(err, ST_CORRUPT, "the equality deletes %s name no column", f->path);
    bool is_located =
        f->referenced_path && f->content_offset != NOT_GIVEN && f->content_size_bytes != NOT_GIVEN;
    if (data_file_is_vector(f) && !is_located)
        return fail(err, ST_CORRUPT, "a vector in %s lacks its data file or its place", f->path);
    return OK;
}

// Avro has no footer, so a file that was cut between two blocks looks whole.
static status check_end(const manifest_reader *r, error *err) {
    if (!manifest_has_counts(r->listed))
        return OK;
    int64_t listed = r->listed->file_counts[ENTRY_ADDED] + r->listed->file_counts[ENTRY_EXISTING];
    if (r->live_count < listed)
        return fail(err, ST_CORRUPT, "it ends after %" PRId64 " of its %" PRId64 " files",
                    r->live_count, listed);
    return OK;
}

status manifest_reader_next(manifest_reader *r, arena *mem, manifest_entry *out, bool *found,
                            error *err) {
    TRY(avro_reader_next(&r->avro, found, err));
    if (!*found)
        return check_end(r, err);
    read_entry(r, mem, out);
    TRY(check_fields(r, out, err));
    inherit(r, out);
    if (out->state == ENTRY_DELETED)
        return OK;
    if (out->data_sequence_number == NOT_GIVEN)
        return fail(err, ST_CORRUPT, "the entry for %s has no sequence number", out->file.path);
    r->live_count++;
    return OK;
}
