#include "cli/conversion.h"

#include "base/memory.h"
#include "cli/bad_rows.h"
#include "format/json/scan.h"

#define GROUP_INPUT_BYTES (32 * MIB)

// Threads take turns to read the input of a row group, and then, in the same order, to write it.
typedef struct {
    const conversion *job;
    mutex input_lock;
    uint64_t groups_read;
    mutex output_lock;
    condition turn_passed;
    uint64_t groups_written;
    _Atomic bool has_failed;
    status result; // The first failure in the order of the input.
    error *err;
} relay;

typedef struct {
    relay *relay;
    thread thread;
    shredder *shredder;
    batch rows;
    bad_rows bad;
    parquet_encoder *group; // Null if it works alone, straight into the writer.
    status result;
    error err;
    VEC(json_chunk) chunks; // Kept for their memory, so some may be stale.
} worker;

static void set_aside(void *context, const rejection *bad) {
    worker *w = context;
    bad_rows_add(&w->bad, bad);
}

static void encode_rows(void *context) {
    worker *w = context;
    if (w->group)
        parquet_encoder_write(w->group, &w->rows);
    else if (succeeded(w->result))
        w->result = parquet_writer_write(w->relay->job->writer, &w->rows, &w->err);
    batch_clear(&w->rows);
}

static void convert_chunk(worker *w, const json_chunk *chunk) {
    shredder_add_chunk(w->shredder, chunk, &(shred_output){&w->rows, set_aside, w, encode_rows});
    encode_rows(w);
}

static status convert_alone(worker *w, error *err) {
    const conversion *job = w->relay->job;
    VEC_PUSH(&w->chunks, (json_chunk){0});
    for (;;) {
        bool found;
        TRY(row_input_next(job->input, w->chunks.items, &found, err));
        if (!found)
            return OK;
        convert_chunk(w, w->chunks.items);
        if (failed(w->result)) {
            *err = w->err;
            return w->result;
        }
        TRY(bad_rows_drain(&w->bad, job->bad_rows, err));
    }
}

static status read_group(worker *w, uint64_t *turn, size_t *chunk_count, error *err) {
    relay *r = w->relay;
    LOCK_SCOPE(&r->input_lock);
    *turn = r->groups_read++;
    *chunk_count = 0;
    for (size_t held_bytes = 0; held_bytes < GROUP_INPUT_BYTES && !r->has_failed; ++*chunk_count) {
        if (*chunk_count == w->chunks.len)
            VEC_PUSH(&w->chunks, (json_chunk){0});
        json_chunk *chunk = &w->chunks.items[*chunk_count];
        bool found;
        TRY(row_input_next(r->job->input, chunk, &found, err));
        if (!found)
            break;
        // A pipe gives short chunks, in buffers made for long ones.
        if (chunk->text.len < chunk->text.cap / 4) {
            SCOPED(buffer_release) buffer roomy = buffer_move(&chunk->text);
            buffer_append(&chunk->text, buffer_view(&roomy));
            json_terminate(&chunk->text);
        }
        held_bytes += chunk->text.len;
    }
    return OK;
}

static status write_group(worker *w, error *err) {
    TRY(bad_rows_drain(&w->bad, w->relay->job->bad_rows, err));
    return parquet_writer_append(w->relay->job->writer, w->group, err);
}

static void take_turn(worker *w, uint64_t turn) {
    relay *r = w->relay;
    LOCK_SCOPE(&r->output_lock);
    while (r->groups_written != turn)
        condition_wait(&r->turn_passed, &r->output_lock);
    if (!r->has_failed) {
        r->result = failed(w->result) ? w->result : write_group(w, &w->err);
        r->has_failed = failed(r->result);
        if (r->has_failed)
            *r->err = w->err;
    }
    r->groups_written++;
    condition_broadcast(&r->turn_passed);
}

static void convert_groups(void *argument) {
    worker *w = argument;
    const conversion *job = w->relay->job;
    w->group = parquet_encoder_open(job->schema, job->options);
    size_t chunk_count = 1;
    while (chunk_count > 0 && !w->relay->has_failed) {
        uint64_t turn;
        w->result = read_group(w, &turn, &chunk_count, &w->err);
        for (size_t i = 0; i < chunk_count && !bad_rows_are_fatal(&w->bad); i++)
            convert_chunk(w, &w->chunks.items[i]);
        parquet_encoder_seal(w->group);
        take_turn(w, turn);
    }
}

static status convert_together(relay *r, worker *workers) {
    for (size_t i = 0; i < r->job->thread_count; i++)
        thread_start(&workers[i].thread, "convert", convert_groups, &workers[i]);
    for (size_t i = 0; i < r->job->thread_count; i++)
        thread_join(&workers[i].thread);
    return r->result;
}

typedef struct {
    arena *mem;
    conversion_report *report;
    map known;
} key_list;

static void list_key(void *context, slice path, uint64_t count) {
    (void)count;
    key_list *list = context;
    if (set_add(&list->known, path))
        VEC_PUSH_IN(list->mem, &list->report->dropped_keys, arena_text(list->mem, path));
}

static void release_worker(worker *w) {
    shredder_close(&w->shredder);
    parquet_encoder_close(&w->group);
    batch_release(&w->rows);
    bad_rows_release(&w->bad);
    VEC_EACH (chunk, &w->chunks)
        buffer_release(&chunk->text);
    vec_release(&w->chunks);
}

status conversion_run(const conversion *job, arena *mem, conversion_report *out, error *err) {
    relay r = {.job = job, .err = err};
    worker *workers = ARENA_ARRAY(mem, worker, job->thread_count);
    for (worker *w = workers; w < workers + job->thread_count; w++) {
        w->relay = &r;
        w->shredder = shredder_open(job->plan);
        w->bad = (bad_rows){row_input_name(job->input), .are_kept = job->bad_rows != NULL};
        batch_init(&w->rows, job->schema);
    }
    status result =
        job->thread_count == 1 ? convert_alone(workers, err) : convert_together(&r, workers);

    *out = (conversion_report){0};
    key_list keys = {mem, out};
    for (worker *w = workers; w < workers + job->thread_count; w++) {
        out->bad_row_count += w->bad.count;
        shredder_take_unknown_keys(w->shredder, list_key, &keys);
        release_worker(w);
    }
    map_release(&keys.known);
    return result;
}
