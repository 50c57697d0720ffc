/* A few partitions at a time have an open file, and long runs of their rows go straight into it.
 * All other rows wait in memory. When too many do, they are grouped by partition, and each group
 * goes to its partition's open file or else to the scratch file. At the end the partitions are
 * written out one after another.
 */
#include "table/writer.h"

#include "base/memory.h"
#include "table/file_writer.h"
#include "table/partitioner.h"
#include "table/spill.h"
#include "table/storage.h"

#define USUAL_MEMORY_BYTES (32 * MIB)
#define USUAL_TARGET_BYTES ((int64_t)(512 * MIB))
#define OPEN_FILE_BYTES (8 * MIB)

// Shares of the memory. Waiting rows are copied to be grouped, and their buffers grow by doubling.
enum { OPEN_FILES_DIVISOR = 2, FOOTERS_DIVISOR = 4, WAITING_DIVISOR = 10 };

enum { MAX_SEATS = 16, MAX_DIRECT_RUNS = 8, GROUPING_BYTES_PER_ROW = 32 };

// The right to keep a file open.
typedef struct {
    bool is_taken;
    uint32_t partition;
    uint64_t last_use;
    file_writer file;
} seat;

typedef struct {
    seat *seat;          // May be null.
    bool had_its_turn;   // It has lost a seat or found none, and will not get one.
    size_t waiting_rows; // In memory.
    spill_place spilled;
} partition_state;

struct table_writer {
    arena mem;
    arena results; // What finishing hands to the caller: the files and their partitions.
    file_settings settings;
    size_t memory_bytes;
    uint64_t target_bytes;
    int32_t sort_order_id;

    partitioner partitioner;
    VEC(partition_state) partitions;
    seat seats[MAX_SEATS];
    size_t seat_count;
    uint64_t use_count;

    row_run_vec runs; // Of the batch in hand.
    batch piece;      // The rows of one partition, cut from a larger batch.
    batch waiting;
    row_run_vec waiting_runs;
    spill spill;

    data_file_vec files;
    text_vec stored; // The files' locations, which outlast finishing.
};

static status configure(table_writer *w, const loaded_table *table,
                        const table_write_options *options, error *err) {
    const table_metadata *m = table->metadata;
    const schema *s = options->schema ? options->schema : m->schema;
    TRY(storage_check_writable(m, err));
    TRY(file_settings_read(table, s, &w->mem, &w->settings, err));
    TRY(partitioner_init(&w->partitioner, m, s, options->spec ? options->spec : m->spec,
                         &w->results, err));

    int64_t target = metadata_property_int(m, "write.target-file-size-bytes", 0);
    w->target_bytes = options->target_file_bytes;
    if (!w->target_bytes)
        w->target_bytes = (uint64_t)(target > 0 ? target : USUAL_TARGET_BYTES);
    w->memory_bytes = options->memory_bytes ? options->memory_bytes : USUAL_MEMORY_BYTES;
    w->seat_count = MIN(MAX(w->memory_bytes / OPEN_FILE_BYTES, 1), MAX_SEATS);
    w->sort_order_id = options->sort_order_id;
    w->settings.name_suffix = arena_copy_text(&w->mem, options->name_suffix);
    batch_init(&w->piece, s);
    batch_init(&w->waiting, s);
    return OK;
}

status table_writer_open(const runtime *rt, const loaded_table *table,
                         const table_write_options *options, table_writer **out, error *err) {
    table_writer *w = NEW(table_writer);
    w->spill.rt = rt;
    status result = configure(w, table, options, err);
    if (failed(result))
        table_writer_close(&w);
    *out = w;
    return result;
}

static status finish_file(table_writer *w, seat *s, error *err) {
    if (!s->file.parquet)
        return OK;
    data_file finished;
    TRY(file_writer_finish(&s->file, &w->results, &finished, err));
    file_writer_release(&s->file);
    finished.spec_id = w->partitioner.type.spec->id;
    finished.partition = w->partitioner.tuples.items[s->partition];
    finished.sort_order_id = w->sort_order_id;
    VEC_PUSH(&w->files, finished);
    VEC_PUSH_IN(&w->mem, &w->stored, arena_copy_text(&w->mem, finished.path));
    return OK;
}

static size_t held_bytes(const seat *s) {
    return s->file.parquet ? parquet_writer_held_bytes(s->file.parquet) : 0;
}

// Tightens or ends the largest row group if the open files hold more than their share.
static status limit_open_files(table_writer *w, seat *written, error *err) {
    seat *largest = written;
    size_t total = written->is_taken ? 0 : held_bytes(written);
    for (seat *s = w->seats; s < w->seats + w->seat_count; s++) {
        total += held_bytes(s);
        if (held_bytes(s) > held_bytes(largest))
            largest = s;
    }
    if (total <= w->memory_bytes / OPEN_FILES_DIVISOR ||
        parquet_writer_tighten(largest->file.parquet))
        return OK;
    TRY_IN(parquet_writer_flush(largest->file.parquet, err), err, "%s", largest->file.location);

    // What remains is the footer, which would otherwise squeeze the row groups ever smaller.
    bool is_crowded = held_bytes(largest) > w->memory_bytes / FOOTERS_DIVISOR / w->seat_count;
    return is_crowded ? finish_file(w, largest, err) : OK;
}

static status write_rows(table_writer *w, seat *s, const batch *rows, error *err) {
    s->last_use = ++w->use_count;
    if (!s->file.parquet)
        TRY(file_writer_open(&s->file, &w->settings, err));
    TRY_IN(parquet_writer_write(s->file.parquet, rows, err), err, "%s", s->file.location);
    if (parquet_writer_size_bytes(s->file.parquet) >= w->target_bytes)
        return finish_file(w, s, err);
    return limit_open_files(w, s, err);
}

// A free seat, or else the one that has been idle longest.
static seat *idlest_seat(table_writer *w) {
    seat *idlest = w->seats;
    for (seat *s = w->seats; s < w->seats + w->seat_count; s++)
        if (s->last_use < idlest->last_use)
            idlest = s;
    return idlest;
}

static status vacate(table_writer *w, seat *s, error *err) {
    if (!s->is_taken)
        return OK;
    TRY(finish_file(w, s, err));
    w->partitions.items[s->partition].seat = NULL;
    *s = (seat){0};
    return OK;
}

// Gives a partition its one chance of a seat. A long run shows that the input has moved on, so it
// may push another partition out; scattered rows may not.
static status offer_seat(table_writer *w, uint32_t partition, bool may_push_out, error *err) {
    partition_state *state = &w->partitions.items[partition];
    if (state->had_its_turn)
        return OK;
    state->had_its_turn = true;
    seat *s = idlest_seat(w);
    if (s->is_taken && !may_push_out)
        return OK;
    TRY(vacate(w, s, err));
    *s = (seat){.is_taken = true, .partition = partition};
    state->seat = s;
    return OK;
}

static const batch *cut_piece(table_writer *w, column_cursor *at, size_t row_count) {
    batch_clear(&w->piece);
    batch_append_next(&w->piece, at, row_count);
    return &w->piece;
}

// Moves the waiting rows into `grouped`, by partition and then in the order of their coming.
static void group_waiting(table_writer *w, batch *grouped) {
    SCOPED(memory_release) size_t *next = NEW_ARRAY(size_t, w->partitions.len);
    for (size_t i = 1; i < w->partitions.len; i++)
        next[i] = next[i - 1] + w->partitions.items[i - 1].waiting_rows;

    SCOPED(memory_release) uint32_t *order = NEW_ARRAY(uint32_t, w->waiting.row_count);
    uint32_t row = 0;
    VEC_EACH (run, &w->waiting_runs)
        for (uint32_t i = 0; i < run->row_count; i++)
            order[next[run->partition]++] = row++;

    batch_init(grouped, w->settings.schema);
    batch_append_rows(grouped, &w->waiting, order, w->waiting.row_count);
    batch_clear(&w->waiting);
    w->waiting_runs.len = 0;
}

static status drain_waiting(table_writer *w, error *err) {
    SCOPED(batch_release) batch grouped = {0};
    group_waiting(w, &grouped);
    SCOPED(memory_release) column_cursor *at = batch_new_cursors(&grouped);
    for (uint32_t partition = 0; partition < w->partitions.len; partition++) {
        partition_state *state = &w->partitions.items[partition];
        if (!state->waiting_rows)
            continue;
        const batch *piece = cut_piece(w, at, state->waiting_rows);
        state->waiting_rows = 0;
        TRY(offer_seat(w, partition, false, err));
        if (state->seat)
            TRY(write_rows(w, state->seat, piece, err));
        else
            TRY(spill_append(&w->spill, &state->spilled, piece, err));
    }
    return OK;
}

static void add_waiting(table_writer *w, const batch *rows, const row_run *runs, size_t run_count) {
    batch_append_range(&w->waiting, rows, 0, rows->row_count);
    for (size_t i = 0; i < run_count; i++) {
        VEC_PUSH(&w->waiting_runs, runs[i]);
        w->partitions.items[runs[i].partition].waiting_rows += runs[i].row_count;
    }
}

static status write_run(table_writer *w, const row_run *run, const batch *rows, error *err) {
    partition_state *state = &w->partitions.items[run->partition];
    if (!state->waiting_rows) {
        TRY(offer_seat(w, run->partition, true, err));
        if (state->seat)
            return write_rows(w, state->seat, rows, err);
    }
    add_waiting(w, rows, run, 1);
    return OK;
}

static status write_runs(table_writer *w, const batch *rows, error *err) {
    if (w->runs.len == 1)
        return write_run(w, &w->runs.items[0], rows, err);
    SCOPED(memory_release) column_cursor *at = batch_new_cursors(rows);
    VEC_EACH (run, &w->runs)
        TRY(write_run(w, run, cut_piece(w, at, run->row_count), err));
    return OK;
}

// Whether the batch has a few long runs rather than scattered rows.
static bool has_long_runs(const table_writer *w, const batch *rows) {
    enum { LONG_RUN_ROWS = 64 };
    return w->runs.len == 1 ||
           (w->runs.len <= MAX_DIRECT_RUNS && rows->row_count >= w->runs.len * LONG_RUN_ROWS);
}

status table_writer_write(table_writer *w, const batch *rows, error *err) {
    if (!rows->row_count)
        return OK;
    partitioner_split(&w->partitioner, rows, &w->runs);
    while (w->partitions.len < w->partitioner.tuples.len)
        VEC_PUSH(&w->partitions, (partition_state){0});

    if (has_long_runs(w, rows))
        TRY(write_runs(w, rows, err));
    else
        add_waiting(w, rows, w->runs.items, w->runs.len);

    size_t waiting_bytes =
        batch_size_bytes(&w->waiting) + (w->waiting.row_count * GROUPING_BYTES_PER_ROW);
    return waiting_bytes > w->memory_bytes / WAITING_DIVISOR ? drain_waiting(w, err) : OK;
}

size_t table_writer_partition_count(const table_writer *w) {
    return w->partitions.len;
}

static status write_spilled(table_writer *w, seat *s, spill_place chain, error *err) {
    SCOPED(vec_release) spill_place_vec places = {0};
    TRY(spill_trace(&w->spill, chain, &places, err));
    for (size_t i = places.len; i > 0; i--) {
        TRY(spill_read(&w->spill, places.items[i - 1], &w->piece, err));
        TRY(write_rows(w, s, &w->piece, err));
    }
    return OK;
}

// `at` is at the partition's waiting rows. `spare` serves if the partition has no seat.
static status finish_partition(table_writer *w, uint32_t partition, column_cursor *at, seat *spare,
                               error *err) {
    const partition_state *state = &w->partitions.items[partition];
    seat *s = state->seat ? state->seat : spare;
    s->partition = partition;
    TRY(write_spilled(w, s, state->spilled, err));
    if (state->waiting_rows)
        TRY(write_rows(w, s, cut_piece(w, at, state->waiting_rows), err));
    return finish_file(w, s, err);
}

static status finish_partitions(table_writer *w, error *err) {
    SCOPED(batch_release) batch grouped = {0};
    group_waiting(w, &grouped);
    batch_release(&w->waiting);
    SCOPED(memory_release) column_cursor *at = batch_new_cursors(&grouped);
    seat spare = {0};
    status result = OK;
    for (uint32_t partition = 0; partition < w->partitions.len && succeeded(result); partition++)
        result = finish_partition(w, partition, at, &spare, err);
    file_writer_release(&spare.file);
    return result;
}

status table_writer_finish(table_writer *w, arena *mem, data_file_vec *files, error *err) {
    TRY(finish_partitions(w, err));
    VEC_EACH (finished, &w->files)
        VEC_PUSH_IN(mem, files, *finished);
    *arena_child(mem) = w->results;
    w->results = (arena){0};
    return OK;
}

void table_writer_abandon(table_writer *w) {
    VEC_EACH (location, &w->stored) {
        object_name name;
        error ignored; // What is left behind is an orphan, which maintenance removes.
        if (failed(object_name_parse(*location, &w->mem, &name, &ignored)) ||
            failed(object_delete(w->settings.table.objects, name, &ignored)))
            break;
    }
    w->stored.len = 0;
}

void table_writer_close(table_writer **writer) {
    table_writer *w = *writer;
    if (!w)
        return;
    for (size_t i = 0; i < MAX_SEATS; i++)
        file_writer_release(&w->seats[i].file);
    spill_release(&w->spill);
    batch_release(&w->piece);
    batch_release(&w->waiting);
    vec_release(&w->runs);
    vec_release(&w->waiting_runs);
    vec_release(&w->partitions);
    vec_release(&w->files);
    partitioner_release(&w->partitioner);
    arena_release(&w->results);
    arena_release(&w->mem);
    memory_release(writer);
}
