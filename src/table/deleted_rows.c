/* Equality deletes become positions too: their keys are gathered up to a limit, the data file's key
 * columns are read against them, and so on until none are left. Any number of them therefore fits
 * in memory, and the scan proper reads only the columns that were asked for.
 */
#include "table/deleted_rows.h"

#include "base/map.h"
#include "base/memory.h"
#include "format/iceberg/deletion_vector.h"
#include "table/file_reader.h"
#include "table/storage.h"

#include <roaring/roaring.h>

#define MAX_KEY_BYTES (16 * MIB)
#define MAX_VECTOR_BYTES ((int64_t)(64 * MIB))

enum { BYTES_PER_KEPT_KEY = 96 }; // What a set spends beside the key itself.

typedef struct {
    const loaded_table *table;
    const data_file *data;
    roaring_bitmap_t *deleted;
} search;

static status apply_vector(const search *s, const data_file *vector, error *err) {
    if (vector->content_size_bytes > MAX_VECTOR_BYTES)
        return fail(err, ST_LIMIT, "%s has a deletion vector of more than 64 MiB", vector->path);
    SCOPED(object_reader_close) object_reader *puffin = NULL;
    SCOPED(buffer_release) buffer blob = {0};
    TRY(storage_open(s->table, vector->path, &puffin, err));
    TRY(source_read(&puffin->source, (uint64_t)vector->content_offset,
                    (size_t)vector->content_size_bytes, &blob, err));
    TRY_IN(deletion_vector_decode(buffer_view(&blob), (uint64_t)vector->record_count,
                                  (uint32_t)s->data->record_count, s->deleted, err),
           err, "%s", vector->path);
    return OK;
}

static void mark_positions(const search *s, const batch *rows) {
    slice path = slice_text(s->data->path);
    for (size_t row = 0; row < rows->row_count; row++) {
        int64_t position = column_value(&rows->columns[1], row).integer;
        if (position >= 0 && position < s->data->record_count &&
            slice_equal(column_value(&rows->columns[0], row).bytes, path))
            roaring_bitmap_add(s->deleted, (uint32_t)position);
    }
}

static status apply_positions(const search *s, const data_file *deletes, error *err) {
    SCOPED(arena_release) arena mem = {0};
    field columns[] = {
        {FIELD_ID_DELETED_PATH, "file_path", {TYPE_STRING}, .required = true},
        {FIELD_ID_DELETED_POSITION, "pos", {TYPE_LONG}, .required = true},
    };
    schema wanted = {.root = {.type = {TYPE_STRUCT},
                              .required = true,
                              .children = columns,
                              .child_count = COUNT_OF(columns)}};
    TRY(schema_finish(&wanted, &mem, err));

    SCOPED(file_reader_release) file_reader reader = {0};
    TRY(file_reader_open(&reader, s->table, deletes, &wanted, err));
    for (;;) {
        batch *rows = NULL;
        TRY(parquet_reader_next(reader.parquet, &rows, err));
        if (!rows)
            return OK;
        mark_positions(s, rows);
    }
}

// The keys of equality deletes that compare the same columns.
typedef struct {
    const schema *columns;
    map keys;
    size_t held_bytes;
} key_set;

static void key_set_release(key_set *set) {
    map_release(&set->keys);
    set->held_bytes = 0;
}

// Reads a file's rows as keys, one at a time.
typedef struct {
    file_reader file;
    column_cursor *cursors;
    size_t left_in_batch;
    buffer key;
} key_reader;

static status key_reader_open(key_reader *r, const search *s, const data_file *f,
                              const schema *columns, error *err) {
    r->cursors = NEW_ARRAY(column_cursor, columns->leaf_count);
    return file_reader_open(&r->file, s->table, f, columns, err);
}

// Puts the next row's key in r->key, which is empty after the last.
static status key_reader_next(key_reader *r, error *err) {
    const schema *columns = parquet_reader_schema(r->file.parquet);
    r->key.len = 0;
    if (!r->left_in_batch) {
        batch *rows = NULL;
        TRY(parquet_reader_next(r->file.parquet, &rows, err));
        if (!rows)
            return OK;
        r->left_in_batch = rows->row_count;
        batch_rewind_cursors(rows, r->cursors);
    }
    r->left_in_batch--;
    for (size_t i = 0; i < columns->leaf_count; i++)
        key_append_value(&r->key, columns->leaves[i]->type.kind, column_next(&r->cursors[i]));
    return OK;
}

static void key_reader_release(key_reader *r) {
    file_reader_release(&r->file);
    memory_free(r->cursors);
    buffer_release(&r->key);
}

// Marks the data file's rows that have one of the keys, and empties the set.
static status mark_matches(const search *s, key_set *set, error *err) {
    if (!set->keys.len)
        return OK;
    SCOPED(key_reader_release) key_reader reader = {0};
    TRY(key_reader_open(&reader, s, s->data, set->columns, err));
    for (uint32_t position = 0;; position++) {
        TRY(key_reader_next(&reader, err));
        if (!reader.key.len)
            break;
        if (set_has(&set->keys, buffer_view(&reader.key)))
            roaring_bitmap_add(s->deleted, position);
    }
    key_set_release(set);
    return OK;
}

static status gather_keys(const search *s, const data_file *deletes, key_set *set, error *err) {
    SCOPED(key_reader_release) key_reader reader = {0};
    TRY(key_reader_open(&reader, s, deletes, set->columns, err));
    for (;;) {
        TRY(key_reader_next(&reader, err));
        if (!reader.key.len)
            return OK;
        if (set_add(&set->keys, buffer_view(&reader.key)))
            set->held_bytes += reader.key.len + BYTES_PER_KEPT_KEY;
        if (set->held_bytes > MAX_KEY_BYTES)
            TRY(mark_matches(s, set, err));
    }
}

static bool has_key_columns(const schema *candidate, const int32_t *ids, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const field *found = schema_find_id(candidate, ids[i]);
        if (!found || found->rep_level > 0 || type_is_nested(found->type.kind))
            return false;
    }
    return true;
}

// Deletes go on applying by a column that has since been dropped.
static status select_key_columns(const table_metadata *m, const data_file *deletes, arena *mem,
                                 const schema **out, error *err) {
    size_t count = deletes->equality_ids.len;
    int32_t *ids = ARENA_ARRAY(mem, int32_t, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = (int32_t)deletes->equality_ids.items[i];
    if (has_key_columns(m->schema, ids, count))
        return schema_select(m->schema, ids, count, mem, out, err);
    for (size_t i = m->schemas.len; i > 0; i--)
        if (has_key_columns(m->schemas.items[i - 1], ids, count))
            return schema_select(m->schemas.items[i - 1], ids, count, mem, out, err);
    return fail(err, ST_CORRUPT, "%s deletes by columns that are not primitives of any schema",
                deletes->path);
}

static slice key_ids(const data_file *f) {
    if (f->content != CONTENT_EQUALITY_DELETES)
        return (slice){0};
    return slice_of(f->equality_ids.items, f->equality_ids.len * sizeof *f->equality_ids.items);
}

// Applies all of the task's deletes that compare the same columns as `like`.
static status apply_equalities(const search *s, const delete_vec *all, const data_file *like,
                               error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(key_set_release) key_set set = {0};
    TRY(select_key_columns(s->table->metadata, like, &mem, &set.columns, err));
    VEC_EACH (deletes, all)
        if (slice_equal(key_ids(&(*deletes)->file), key_ids(like)))
            TRY(gather_keys(s, &(*deletes)->file, &set, err));
    return mark_matches(s, &set, err);
}

status deleted_rows_find(const loaded_table *table, const scan_task *task, roaring_bitmap_t *into,
                         error *err) {
    const search s = {table, &task->data.file, into};
    if (task->deletes.len && s.data->record_count > UINT32_MAX)
        return fail(err, ST_LIMIT, "%s has deletes and more than %u rows", s.data->path,
                    UINT32_MAX);
    SCOPED(map_release) map columns_done = {0};
    VEC_EACH (entry, &task->deletes) {
        const data_file *deletes = &(*entry)->file;
        if (data_file_is_vector(deletes))
            TRY(apply_vector(&s, deletes, err));
        else if (deletes->content == CONTENT_POSITION_DELETES)
            TRY(apply_positions(&s, deletes, err));
        else if (set_add(&columns_done, key_ids(deletes)))
            TRY(apply_equalities(&s, &task->deletes, deletes, err));
    }
    return OK;
}
