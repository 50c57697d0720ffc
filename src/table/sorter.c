#include "table/sorter.h"

#include "base/memory.h"
#include "table/spill.h"

// A run is parked, and read back, in chunks of about this size.
#define CHUNK_BYTES (64 * KIB)

enum {
    FIELD_ID_SORT_KEY = INT32_MAX - 1000,
    // Waiting rows are copied to be sorted, and the buffers of both copies grow by doubling.
    RUN_DIVISOR = 4,
    ORDERING_BYTES_PER_ROW = 64,
    MERGE_DIVISOR = 6,
    MIN_FAN_IN = 4,
};

struct sorter {
    const schema *plain;
    sort_keys *keys;
    size_t memory_bytes;
    const _Atomic bool *is_cancelled;
    arena mem;
    const schema *keyed; // With the key as a last column.

    batch waiting;
    batch chunk;
    spill parked;
    spill_place_vec runs; // Each is a chain of chunks in `parked`.
};

static status add_key_column(sorter *s, error *err) {
    const char *name = "_calve_sort_key";
    while (schema_find_path(s->plain, name)) // Any record can bring a column of that name.
        name = arena_format(&s->mem, "%s_", name);
    schema *keyed = schema_copy(s->plain, &s->mem);
    field *root = &keyed->root;
    field *children = ARENA_ARRAY(&s->mem, field, root->child_count + 1);
    memcpy(children, root->children, root->child_count * sizeof *children);
    children[root->child_count++] =
        (field){FIELD_ID_SORT_KEY, name, {TYPE_BINARY}, .required = true};
    root->children = children;
    s->keyed = keyed;
    return schema_finish(keyed, &s->mem, err);
}

status sorter_open(const runtime *rt, const sorter_options *options, sorter **out, error *err) {
    *out = NEW(sorter);
    **out = (sorter){options->schema, options->keys, options->memory_bytes, options->is_cancelled,
                     .parked.rt = rt};
    status result = add_key_column(*out, err);
    if (failed(result)) {
        sorter_close(out);
        return result;
    }
    batch_init(&(*out)->waiting, (*out)->keyed);
    batch_init(&(*out)->chunk, (*out)->keyed);
    return OK;
}

static column *key_column(const batch *keyed) {
    return &keyed->columns[keyed->schema->leaf_count - 1];
}

typedef struct {
    slice key;
    uint32_t place; // Breaks ties: a row's number, or a run's.
} ranked;

static int compare_ranked(const void *first, const void *second) {
    const ranked *a = first;
    const ranked *b = second;
    return slice_compare(a->key, b->key) ?: (a->place > b->place) - (a->place < b->place);
}

static void sort_waiting(const sorter *s, batch *sorted) {
    size_t count = s->waiting.row_count;
    SCOPED(memory_release) ranked *rows = NEW_ARRAY(ranked, count);
    SCOPED(memory_release) uint32_t *order = NEW_ARRAY(uint32_t, count);
    for (uint32_t row = 0; row < count; row++)
        rows[row] = (ranked){column_value(key_column(&s->waiting), row).bytes, row};
    vec_sort(rows, count, sizeof *rows, compare_ranked);
    for (size_t i = 0; i < count; i++)
        order[i] = rows[i].place;
    batch_init(sorted, s->keyed);
    batch_append_rows(sorted, &s->waiting, order, count);
}

static status park_run(sorter *s, error *err) {
    if (!s->waiting.row_count)
        return OK;
    SCOPED(batch_release) batch sorted = {0};
    sort_waiting(s, &sorted);
    batch_clear(&s->waiting);

    SCOPED(memory_release) column_cursor *at = batch_new_cursors(&sorted);
    size_t chunk_rows = (sorted.row_count * CHUNK_BYTES / batch_size_bytes(&sorted)) + 1;
    spill_place run = {0};
    for (size_t done = 0; done < sorted.row_count; done += chunk_rows) {
        batch_append_next(&s->chunk, at, MIN(chunk_rows, sorted.row_count - done));
        TRY(spill_append(&s->parked, &run, &s->chunk, err));
        batch_clear(&s->chunk);
    }
    VEC_PUSH(&s->runs, run);
    return OK;
}

status sorter_add(sorter *s, const batch *rows, error *err) {
    for (size_t i = 0; i < s->plain->leaf_count; i++) {
        column_cursor at = {.source = &rows->columns[i]};
        column_append_next_rows(&s->waiting.columns[i], &at, rows->row_count);
    }
    sort_keys_append(s->keys, rows, key_column(&s->waiting));
    s->waiting.row_count += rows->row_count;
    size_t held_bytes =
        batch_size_bytes(&s->waiting) + (s->waiting.row_count * ORDERING_BYTES_PER_ROW);
    return held_bytes < s->memory_bytes / RUN_DIVISOR ? OK : park_run(s, err);
}

// Merging

typedef struct {
    spill_place_vec unread; // Last first.
    batch chunk;
    column_cursor *at;
    size_t row;
} run_reader;

typedef struct {
    sorter *sorter;
    VEC(run_reader) readers;
    VEC(ranked) heap; // The next row of each run that has one. The least comes first.

    // Rows go to the writer, or if there is none, to a longer run.
    table_writer *writer;
    spill *next_parked;
    spill_place next_run;
} merge;

static void merge_release(merge *m) {
    VEC_EACH (reader, &m->readers) {
        vec_release(&reader->unread);
        batch_release(&reader->chunk);
        memory_free(reader->at);
    }
    vec_release(&m->readers);
    vec_release(&m->heap);
}

// A key with a null `ptr` means that the run has ended.
static status peek_key(merge *m, run_reader *reader, slice *key, error *err) {
    *key = (slice){0};
    if (reader->row == reader->chunk.row_count) {
        if (!reader->unread.len)
            return OK;
        spill_place next = reader->unread.items[--reader->unread.len];
        TRY(spill_read(&m->sorter->parked, next, &reader->chunk, err));
        batch_rewind_cursors(&reader->chunk, reader->at);
        reader->row = 0;
    }
    *key = column_value(key_column(&reader->chunk), reader->row).bytes;
    return OK;
}

static void sift_down(merge *m) {
    ranked *heap = m->heap.items;
    size_t parent = 0;
    for (size_t child = 1; child < m->heap.len; child = (2 * parent) + 1) {
        if (child + 1 < m->heap.len && compare_ranked(&heap[child + 1], &heap[child]) < 0)
            child++;
        if (compare_ranked(&heap[parent], &heap[child]) < 0)
            return;
        ranked moved = heap[parent];
        heap[parent] = heap[child];
        heap[child] = moved;
        parent = child;
    }
}

static status open_runs(merge *m, const spill_place *runs, size_t count, error *err) {
    sorter *s = m->sorter;
    for (uint32_t i = 0; i < count; i++) {
        VEC_PUSH(&m->readers, (run_reader){.at = NEW_ARRAY(column_cursor, s->keyed->leaf_count)});
        run_reader *reader = &m->readers.items[i];
        batch_init(&reader->chunk, s->keyed);
        TRY(spill_trace(&s->parked, runs[i], &reader->unread, err));
        ranked first = {.place = i};
        TRY(peek_key(m, reader, &first.key, err));
        VEC_PUSH(&m->heap, first);
    }
    VEC_SORT(&m->heap, compare_ranked); // A sorted array is a heap.
    return OK;
}

static status emit_chunk(merge *m, error *err) {
    sorter *s = m->sorter;
    if (s->is_cancelled && *s->is_cancelled)
        return fail(err, ST_CANCELLED, "the sort was stopped");
    const batch without_keys = {s->plain, s->chunk.columns, s->chunk.row_count};
    TRY(m->writer ? table_writer_write(m->writer, &without_keys, err)
                  : spill_append(m->next_parked, &m->next_run, &s->chunk, err));
    batch_clear(&s->chunk);
    return OK;
}

static status merge_runs(merge *m, const spill_place *runs, size_t count, error *err) {
    sorter *s = m->sorter;
    TRY(open_runs(m, runs, count, err));
    while (m->heap.len) {
        ranked *least = m->heap.items;
        run_reader *reader = &m->readers.items[least->place];
        batch_append_next(&s->chunk, reader->at, 1);
        reader->row++;
        TRY(peek_key(m, reader, &least->key, err));
        if (!least->key.ptr)
            *least = m->heap.items[--m->heap.len];
        sift_down(m);
        if (!m->heap.len || batch_size_bytes(&s->chunk) >= CHUNK_BYTES)
            TRY(emit_chunk(m, err));
    }
    return OK;
}

// Leaves fewer and longer runs, in a scratch file of their own.
static status merge_pass(sorter *s, size_t fan_in, error *err) {
    SCOPED(spill_release) spill next = {.rt = s->parked.rt};
    size_t merged_count = 0;
    for (size_t first = 0; first < s->runs.len; first += fan_in) {
        SCOPED(merge_release) merge m = {s, .next_parked = &next};
        TRY(merge_runs(&m, s->runs.items + first, MIN(fan_in, s->runs.len - first), err));
        s->runs.items[merged_count++] = m.next_run;
    }
    s->runs.len = merged_count;
    spill_release(&s->parked);
    s->parked = next;
    next = (spill){0};
    return OK;
}

status sorter_drain(sorter *s, table_writer *to, error *err) {
    TRY(park_run(s, err));
    batch_release(&s->waiting);
    size_t fan_in = MAX(s->memory_bytes / MERGE_DIVISOR / CHUNK_BYTES, MIN_FAN_IN);
    while (s->runs.len > fan_in)
        TRY(merge_pass(s, fan_in, err));
    SCOPED(merge_release) merge m = {s, .writer = to};
    return merge_runs(&m, s->runs.items, s->runs.len, err);
}

void sorter_close(sorter **s) {
    if (!*s)
        return;
    batch_release(&(*s)->waiting);
    batch_release(&(*s)->chunk);
    spill_release(&(*s)->parked);
    vec_release(&(*s)->runs);
    arena_release(&(*s)->mem);
    memory_release(s);
}
