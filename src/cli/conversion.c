#include "cli/conversion.h"

#include "base/memory.h"
#include "cli/bad_rows.h"
#include "cli/row_parts.h"

// Each thread makes a row group of a part of the input. They take turns to write them, in order.
typedef struct {
    const conversion *job;
    row_parts *parts;
    mutex lock;
    condition turn_passed;
    uint64_t parts_written;
    uint64_t lines_written;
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
    json_chunk chunk;
    uint64_t line_count;    // Of its part so far.
    parquet_encoder *group; // Null if it works alone, straight into the writer.
    status result;
    error err;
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
        w->result = parquet_writer_write(w->relay->job->writer, &w->rows, w->relay->err);
    batch_clear(&w->rows);
}

static void convert_chunk(worker *w) {
    w->chunk.first_line = w->line_count + 1;
    w->line_count += w->chunk.newline_count;
    shredder_add_chunk(w->shredder, &w->chunk,
                       &(shred_output){&w->rows, set_aside, w, encode_rows});
    encode_rows(w);
}

static status convert_alone(worker *w, error *err) {
    const conversion *job = w->relay->job;
    for (;;) {
        bool found;
        TRY(row_input_next(job->input, &w->chunk, &found, err));
        if (!found)
            return OK;
        convert_chunk(w);
        TRY(w->result);
        TRY(bad_rows_drain(&w->bad, 0, job->bad_rows, err));
    }
}

static status encode_part(worker *w, row_part *part, error *err) {
    w->line_count = 0;
    while (!bad_rows_are_fatal(&w->bad) && !w->relay->has_failed) {
        bool found;
        TRY(row_part_next(part, &w->chunk, &found, err));
        if (!found)
            break;
        convert_chunk(w);
    }
    parquet_encoder_seal(w->group);
    return OK;
}

static status write_group(worker *w, error *err) {
    relay *r = w->relay;
    TRY(bad_rows_drain(&w->bad, r->lines_written, r->job->bad_rows, err));
    r->lines_written += w->line_count;
    return parquet_writer_append(r->job->writer, w->group, err);
}

static void take_turn(worker *w, uint64_t turn) {
    relay *r = w->relay;
    LOCK_SCOPE(&r->lock);
    while (r->parts_written != turn)
        condition_wait(&r->turn_passed, &r->lock);
    if (!r->has_failed) {
        r->result = failed(w->result) ? w->result : write_group(w, &w->err);
        r->has_failed = failed(r->result);
        if (r->has_failed)
            *r->err = w->err;
    }
    r->parts_written++;
    condition_broadcast(&r->turn_passed);
}

static void convert_parts(void *argument) {
    worker *w = argument;
    relay *r = w->relay;
    w->group = parquet_encoder_open(r->job->schema, r->job->options);
    SCOPED(row_part_release) row_part part = {0};
    while (!r->has_failed && row_parts_take(r->parts, &part)) {
        w->result = encode_part(w, &part, &w->err);
        take_turn(w, part.number);
    }
}

static status convert_together(relay *r, worker *workers, error *err) {
    const conversion *job = r->job;
    TRY(row_parts_open(job->fs, job->input, job->thread_count, &r->parts, err));
    for (size_t i = 0; i < job->thread_count; i++)
        thread_start(&workers[i].thread, "convert", convert_parts, &workers[i]);
    for (size_t i = 0; i < job->thread_count; i++)
        thread_join(&workers[i].thread);
    row_parts_close(&r->parts);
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
    buffer_release(&w->chunk.text);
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
        job->thread_count == 1 ? convert_alone(workers, err) : convert_together(&r, workers, err);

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
