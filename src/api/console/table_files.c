// How a table's live data files are spread over sizes and partitions, from its manifests.
#include "api/console/console.h"
#include "api/console/table_reading.h"
#include "base/bytes.h"
#include "base/map.h"
#include "base/memory.h"
#include "format/column/row_json.h"

// Each class of sizes ends at four times the one before, and the last has no end.
enum { SIZE_CLASSES = 10, SHOWN_PARTITIONS = 500, SHOWN_VALUE_BYTES = 256 };

#define FIRST_CLASS_END_BYTES (8 * KIB)
#define PARTITION_MEMORY_BYTES (12 * MIB)

typedef struct {
    int64_t files;
    int64_t rows;
    int64_t bytes;
} file_tally;

typedef struct {
    const partition_type *type;
    datum *values;
    file_tally tally;
    int64_t sequence_number; // Of its newest file.
} partition_tally;

typedef struct {
    const table_metadata *metadata;
    arena mem;
    file_tally data;
    file_tally sizes[SIZE_CLASSES];
    VEC(const partition_type *) types;
    VEC(partition_tally *) partitions;
    map partitions_by_key;
    bool has_more_partitions; // There was no memory to count them all.
} file_survey;

static void survey_release(file_survey *s) {
    map_release(&s->partitions_by_key);
    arena_release(&s->mem);
}

static void tally_add(file_tally *tally, const data_file *f) {
    tally->files++;
    tally->rows = amount_add(tally->rows, f->record_count);
    tally->bytes = amount_add(tally->bytes, f->size_bytes);
}

static int64_t class_end_bytes(size_t size_class) {
    return (int64_t)FIRST_CLASS_END_BYTES << (2 * size_class);
}

static size_t class_of(int64_t size_bytes) {
    size_t size_class = 0;
    while (size_class < SIZE_CLASSES - 1 && size_bytes >= class_end_bytes(size_class))
        size_class++;
    return size_class;
}

// The plan has read the file's manifest with this spec, so the table has it.
static const partition_type *type_of(file_survey *s, int32_t spec_id) {
    VEC_EACH (known, &s->types) {
        if ((*known)->spec->id == spec_id)
            return *known;
    }
    partition_type *type = ARENA_NEW(&s->mem, partition_type);
    *type = partition_type_of(s->metadata, s->metadata->schema,
                              metadata_find_spec(s->metadata, spec_id), &s->mem);
    VEC_PUSH_IN(&s->mem, &s->types, type);
    return type;
}

static partition_tally *add_partition(file_survey *s, const partition_type *type,
                                      const datum *values) {
    partition_tally *partition = ARENA_NEW(&s->mem, partition_tally);
    partition->type = type;
    partition->values = ARENA_ARRAY(&s->mem, datum, type->spec->field_count);
    for (size_t i = 0; i < type->spec->field_count; i++)
        partition->values[i] = datum_copy(type->types[i].kind, values[i], &s->mem);
    VEC_PUSH_IN(&s->mem, &s->partitions, partition);
    return partition;
}

static void count_in_partition(file_survey *s, const manifest_entry *entry) {
    const partition_type *type = type_of(s, entry->file.spec_id);
    SCOPED(buffer_release) buffer key = {0};
    buffer_format(&key, "%d/", entry->file.spec_id);
    partition_append_key(&key, type, entry->file.partition);
    partition_tally *partition = map_get(&s->partitions_by_key, buffer_view(&key));
    if (!partition) {
        // The map takes about as much again.
        s->has_more_partitions = s->mem.held_bytes > PARTITION_MEMORY_BYTES / 2;
        if (s->has_more_partitions)
            return;
        partition = add_partition(s, type, entry->file.partition);
        map_put(&s->partitions_by_key, buffer_view(&key), partition);
    }
    tally_add(&partition->tally, &entry->file);
    partition->sequence_number = MAX(partition->sequence_number, entry->data_sequence_number);
}

static status survey_files(file_survey *s, scan_plan *plan, error *err) {
    for (;;) {
        SCOPED(arena_release) arena mem = {0};
        scan_task task;
        bool found;
        TRY(scan_plan_next(plan, &mem, &task, &found, err));
        if (!found)
            return OK;
        tally_add(&s->data, &task.data.file);
        tally_add(&s->sizes[class_of(task.data.file.size_bytes)], &task.data.file);
        count_in_partition(s, &task.data);
    }
}

static json_t *describe_tally(file_tally tally, json_t *into) {
    doc_set_int(into, "files", tally.files);
    doc_set_int(into, "rows", tally.rows);
    doc_set_int(into, "bytes", tally.bytes);
    return into;
}

static void describe_partition(const partition_tally *partition, arena *mem, json_t *into) {
    const partition_spec *spec = partition->type->spec;
    json_t *fields = doc_set_array(describe_tally(partition->tally, into), "fields");
    for (size_t i = 0; i < spec->field_count; i++) {
        SCOPED(buffer_release) buffer value = {0};
        datum_to_json(partition->type->types[i], partition->values[i], &value);
        json_t *described = doc_append_object(fields);
        doc_set_text(described, "name", spec->fields[i].name);
        doc_set_text(described, "transform", transform_name(spec->fields[i].transform, mem));
        doc_set(described, "value", doc_string(slice_take(buffer_view(&value), SHOWN_VALUE_BYTES)));
    }
}

// Last written first, and among those of one commit the greatest values first.
static int compare_partitions(const void *left, const void *right) {
    const partition_tally *a = *(partition_tally *const *)left;
    const partition_tally *b = *(partition_tally *const *)right;
    if (a->sequence_number != b->sequence_number)
        return a->sequence_number > b->sequence_number ? -1 : 1;
    if (a->type != b->type)
        return a->type->spec->id > b->type->spec->id ? -1 : 1;
    int order = 0;
    for (size_t i = 0; i < a->type->spec->field_count && order == 0; i++)
        order = datum_compare(a->type->types[i].kind, b->values[i], a->values[i]);
    return order;
}

static void describe_survey(file_survey *s, json_t *into) {
    describe_tally(s->data, doc_set_object(into, "data"));
    json_t *sizes = doc_set_array(into, "sizes");
    for (size_t i = 0; i < SIZE_CLASSES; i++) {
        json_t *described = describe_tally(s->sizes[i], doc_append_object(sizes));
        if (i < SIZE_CLASSES - 1)
            doc_set_int(described, "belowBytes", class_end_bytes(i));
    }
    doc_set_int(into, "partitionCount", (int64_t)s->partitions.len);
    doc_set_bool(into, "hasMorePartitions", s->has_more_partitions);
    VEC_SORT(&s->partitions, compare_partitions);
    json_t *partitions = doc_set_array(into, "partitions");
    for (size_t i = 0; i < MIN(s->partitions.len, SHOWN_PARTITIONS); i++)
        describe_partition(s->partitions.items[i], &s->mem, doc_append_object(partitions));
}

static status get_table_files(api_call *call, error *err) {
    SCOPED(table_reading_release) table_reading reading = {0};
    TRY(table_reading_open(call, &reading, err));
    SCOPED(survey_release) file_survey survey = {reading.table.metadata};
    TRY(survey_files(&survey, reading.plan, err));
    describe_survey(&survey, call->output);
    file_tally deletes = {0};
    VEC_EACH (entry, scan_plan_deletes(reading.plan))
        tally_add(&deletes, &(*entry)->file);
    describe_tally(deletes, doc_set_object(call->output, "deletes"));
    return OK;
}

const api_operation console_file_operations[] = {
    {"GetTableFiles", "s3tables:GetTableData", "GET", ADMIN_TABLE_ROUTE "/files",
     .locate = admin_locate_table, .run = get_table_files},
    {0},
};
