#include "format/iceberg/manifest_list.h"

#include "format/avro/container.h"
#include "format/iceberg/avro_fields.h"

enum { MAX_MANIFESTS = 1 << 20, MAX_SUMMARIES = 1024 };

// Macros rather than an enum, so that the schema's text can spell them.
#define ID_PATH 500
#define ID_LENGTH 501
#define ID_SPEC 502
#define ID_ADDED_SNAPSHOT 503
#define ID_ADDED_FILES 504
#define ID_EXISTING_FILES 505
#define ID_DELETED_FILES 506
#define ID_PARTITIONS 507
#define ID_SUMMARY 508
#define ID_CONTAINS_NULL 509
#define ID_LOWER_BOUND 510
#define ID_UPPER_BOUND 511
#define ID_ADDED_ROWS 512
#define ID_EXISTING_ROWS 513
#define ID_DELETED_ROWS 514
#define ID_SEQUENCE 515
#define ID_MIN_SEQUENCE 516
#define ID_CONTENT 517
#define ID_CONTAINS_NAN 518
#define ID_KEY_METADATA 519
#define ID_FIRST_ROW_ID 520

// clang-format off
#define SUMMARY_RECORD AVRO_RECORD_OF("r508",                                                      \
    AVRO_REQUIRED(ID_CONTAINS_NULL, "contains_null", AVRO_TYPE("boolean")) ","                     \
    AVRO_OPTIONAL(ID_CONTAINS_NAN, "contains_nan", AVRO_TYPE("boolean")) ","                       \
    AVRO_OPTIONAL(ID_LOWER_BOUND, "lower_bound", AVRO_TYPE("bytes")) ","                           \
    AVRO_OPTIONAL(ID_UPPER_BOUND, "upper_bound", AVRO_TYPE("bytes")))

#define V2_FIELDS                                                                                  \
    AVRO_REQUIRED(ID_PATH, "manifest_path", AVRO_TYPE("string")) ","                               \
    AVRO_REQUIRED(ID_LENGTH, "manifest_length", AVRO_TYPE("long")) ","                             \
    AVRO_REQUIRED(ID_SPEC, "partition_spec_id", AVRO_TYPE("int")) ","                              \
    AVRO_REQUIRED(ID_CONTENT, "content", AVRO_TYPE("int")) ","                                     \
    AVRO_REQUIRED(ID_SEQUENCE, "sequence_number", AVRO_TYPE("long")) ","                           \
    AVRO_REQUIRED(ID_MIN_SEQUENCE, "min_sequence_number", AVRO_TYPE("long")) ","                   \
    AVRO_REQUIRED(ID_ADDED_SNAPSHOT, "added_snapshot_id", AVRO_TYPE("long")) ","                   \
    AVRO_REQUIRED(ID_ADDED_FILES, "added_files_count", AVRO_TYPE("int")) ","                       \
    AVRO_REQUIRED(ID_EXISTING_FILES, "existing_files_count", AVRO_TYPE("int")) ","                 \
    AVRO_REQUIRED(ID_DELETED_FILES, "deleted_files_count", AVRO_TYPE("int")) ","                   \
    AVRO_REQUIRED(ID_ADDED_ROWS, "added_rows_count", AVRO_TYPE("long")) ","                        \
    AVRO_REQUIRED(ID_EXISTING_ROWS, "existing_rows_count", AVRO_TYPE("long")) ","                  \
    AVRO_REQUIRED(ID_DELETED_ROWS, "deleted_rows_count", AVRO_TYPE("long")) ","                    \
    AVRO_OPTIONAL(ID_PARTITIONS, "partitions", AVRO_LIST_OF(ID_SUMMARY, SUMMARY_RECORD)) ","       \
    AVRO_OPTIONAL(ID_KEY_METADATA, "key_metadata", AVRO_TYPE("bytes"))

static const char v2_schema[] = AVRO_RECORD_OF("manifest_file", V2_FIELDS);
static const char v3_schema[] = AVRO_RECORD_OF("manifest_file", V2_FIELDS ","
    AVRO_OPTIONAL(ID_FIRST_ROW_ID, "first_row_id", AVRO_TYPE("long")));
// clang-format on

static const entry_state stored_order[] = {ENTRY_ADDED, ENTRY_EXISTING, ENTRY_DELETED};

manifest_file manifest_file_blank(void) {
    return (manifest_file){
        .added_snapshot_id = NO_SNAPSHOT,
        .file_counts = {NOT_GIVEN, NOT_GIVEN, NOT_GIVEN},
        .row_counts = {NOT_GIVEN, NOT_GIVEN, NOT_GIVEN},
        .first_row_id = NOT_GIVEN,
    };
}

bool manifest_has_counts(const manifest_file *manifest) {
    for (entry_state state = 0; state < ENTRY_STATE_COUNT; state++)
        if (manifest->file_counts[state] == NOT_GIVEN || manifest->row_counts[state] == NOT_GIVEN)
            return false;
    return true;
}

static field_summary read_summary(cursor *c, const avro_type *stored, arena *mem) {
    field_summary summary = {.contains_null = true, .contains_nan = NOT_GIVEN};
    const avro_type *record = avro_read_record(c, stored);
    for (size_t i = 0; record && i < record->member_count; i++) {
        const avro_type *type = record->members[i].type;
        switch (record->members[i].field_id) {
        case ID_CONTAINS_NULL:
            summary.contains_null = avro_read_integer(c, type, true);
            break;
        case ID_CONTAINS_NAN:
            summary.contains_nan = read_natural(c, type, true);
            break;
        case ID_LOWER_BOUND:
            summary.lower_bound = read_optional_bytes(c, type, mem);
            break;
        case ID_UPPER_BOUND:
            summary.upper_bound = read_optional_bytes(c, type, mem);
            break;
        default:
            avro_skip(c, type);
        }
    }
    return summary;
}

static void read_summaries(cursor *c, const avro_type *type, arena *mem, manifest_file *into) {
    avro_items items = avro_read_array(c, type);
    while (avro_next_item(c, &items)) {
        VEC_PUSH_IN(mem, &into->partitions, read_summary(c, items.item, mem));
        if (into->partitions.len > MAX_SUMMARIES)
            cursor_fail(c);
    }
}

static void read_member(cursor *c, const avro_member *member, arena *mem, manifest_file *into) {
    const avro_type *type = member->type;
    switch (member->field_id) {
    case ID_PATH:
        into->path = read_optional_text(c, type, mem);
        break;
    case ID_LENGTH:
        into->size_bytes = read_natural(c, type, MAX_AMOUNT);
        break;
    case ID_SPEC:
        into->spec_id = (int32_t)read_natural(c, type, INT32_MAX);
        break;
    case ID_CONTENT:
        into->holds_deletes = read_natural(c, type, 1) == 1;
        break;
    case ID_SEQUENCE:
        into->sequence_number = read_natural(c, type, INT64_MAX);
        break;
    case ID_MIN_SEQUENCE:
        into->min_sequence_number = read_natural(c, type, INT64_MAX);
        break;
    case ID_ADDED_SNAPSHOT:
        into->added_snapshot_id = avro_read_integer(c, type, NO_SNAPSHOT);
        break;
    case ID_ADDED_FILES:
    case ID_EXISTING_FILES:
    case ID_DELETED_FILES:
        into->file_counts[stored_order[member->field_id - ID_ADDED_FILES]] =
            read_natural(c, type, INT32_MAX);
        break;
    case ID_ADDED_ROWS:
    case ID_EXISTING_ROWS:
    case ID_DELETED_ROWS:
        into->row_counts[stored_order[member->field_id - ID_ADDED_ROWS]] =
            read_natural(c, type, MAX_AMOUNT);
        break;
    case ID_PARTITIONS:
        read_summaries(c, type, mem, into);
        break;
    case ID_KEY_METADATA:
        into->key_metadata = read_optional_bytes(c, type, mem);
        break;
    case ID_FIRST_ROW_ID:
        into->first_row_id = read_natural(c, type, INT64_MAX);
        break;
    default:
        avro_skip(c, type);
    }
}

static manifest_file read_manifest_file(cursor *c, const avro_type *stored, arena *mem) {
    manifest_file manifest = manifest_file_blank();
    const avro_type *record = avro_read_record(c, stored);
    for (size_t i = 0; record && i < record->member_count; i++)
        read_member(c, &record->members[i], mem, &manifest);
    if (!manifest.path || manifest.sequence_number == NOT_GIVEN)
        cursor_fail(c);
    return manifest;
}

status manifest_list_decode(slice bytes, arena *mem, manifest_file_vec *out, error *err) {
    SCOPED(avro_reader_release) avro_reader reader = {0};
    TRY(avro_reader_open(&reader, bytes, err));
    for (;;) {
        bool found = false;
        TRY(avro_reader_next(&reader, &found, err));
        if (!found)
            return OK;
        if (out->len == MAX_MANIFESTS)
            return fail(err, ST_LIMIT, "it lists more than %d manifests", MAX_MANIFESTS);
        VEC_PUSH_IN(mem, out, read_manifest_file(&reader.record, reader.schema, mem));
    }
}

static void write_summaries(buffer *out, const manifest_file *manifest) {
    avro_write_presence(out, true);
    if (manifest->partitions.len)
        avro_write_long(out, (int64_t)manifest->partitions.len);
    VEC_EACH (summary, &manifest->partitions) {
        buffer_append_byte(out, summary->contains_null);
        if (avro_write_presence(out, summary->contains_nan != NOT_GIVEN))
            buffer_append_byte(out, (uint8_t)summary->contains_nan);
        write_optional_bytes(out, summary->lower_bound);
        write_optional_bytes(out, summary->upper_bound);
    }
    avro_write_long(out, 0);
}

static void write_manifest_file(buffer *out, int format_version, const manifest_file *manifest) {
    avro_write_bytes(out, slice_text(manifest->path));
    avro_write_long(out, manifest->size_bytes);
    avro_write_long(out, manifest->spec_id);
    avro_write_long(out, manifest->holds_deletes);
    avro_write_long(out, manifest->sequence_number);
    avro_write_long(out, manifest->min_sequence_number);
    avro_write_long(out, manifest->added_snapshot_id);
    for (size_t i = 0; i < COUNT_OF(stored_order); i++)
        avro_write_long(out, manifest->file_counts[stored_order[i]]);
    for (size_t i = 0; i < COUNT_OF(stored_order); i++)
        avro_write_long(out, manifest->row_counts[stored_order[i]]);
    write_summaries(out, manifest);
    write_optional_bytes(out, manifest->key_metadata);
    if (format_version >= 3)
        write_optional_long(out, manifest->first_row_id);
}

void manifest_list_encode(buffer *out, int format_version, const snapshot *owner,
                          const manifest_file_vec *manifests) {
    SCOPED(arena_release) arena mem = {0};
    bool has_parent = owner->parent_id != NO_SNAPSHOT;
    const avro_attribute attributes[] = {
        number_attribute("snapshot-id", owner->id, &mem),
        has_parent ? number_attribute("parent-snapshot-id", owner->parent_id, &mem)
                   : (avro_attribute){"parent-snapshot-id", SLICE("null")},
        number_attribute("sequence-number", owner->sequence_number, &mem),
        number_attribute("format-version", format_version, &mem),
        number_attribute("first-row-id", owner->first_row_id, &mem), // The last, as only V3 has it.
    };
    bool is_v3 = format_version >= 3;
    SCOPED(avro_writer_release) avro_writer writer = {0};
    avro_writer_start(&writer, is_v3 ? v3_schema : v2_schema, attributes,
                      COUNT_OF(attributes) - !is_v3);
    VEC_EACH (manifest, manifests) {
        write_manifest_file(&writer.record, format_version, manifest);
        avro_writer_end_record(&writer);
    }
    buffer_append(out, avro_writer_finish(&writer));
}
