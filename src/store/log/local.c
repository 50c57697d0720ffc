#include "store/log/local_log.h"

#include "base/digest.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    WRITER_THREADS = 8, // They wait for the disk, so there may be more than there are processors.
    BASE_DIGITS = 20,
};

// Retention drops whole segments, so a slow stream's must not span too long.
#define SEGMENT_SPAN_MS HOUR_MS

static log_path directory_path(const local_store *store, int64_t id) {
    log_path path;
    snprintf(path.text, sizeof path.text, "%s/%" PRId64, store->options.directory, id);
    return path;
}

log_path local_segment_in(const char *directory, uint64_t base) {
    log_path path;
    int length =
        snprintf(path.text, sizeof path.text, "%s/%0*" PRIu64 ".log", directory, BASE_DIGITS, base);
    if (length >= (int)sizeof path.text)
        path.text[0] = '\0'; // No file has this name, whereas one might have the shortened one.
    return path;
}

log_path local_segment_path(const local_log *log, uint64_t base) {
    return local_segment_in(directory_path(log->store, log->id).text, base);
}

static uint64_t last_base(const local_log *log) {
    return log->bases.items[log->bases.len - 1];
}

// Starts a segment at the durable end. That also disowns whatever lies past it in the one before.
static status roll(local_log *log, error *err) {
    const filesystem *fs = log->store->rt->fs;
    log->must_roll = true; // A failure below may still leave the new file in place.
    if (log->bases.len == 0)
        TRY(fs_make_directories(fs, directory_path(log->store, log->id).text, err));
    segment_tail fresh;
    TRY(segment_create(fs, local_segment_path(log, log->tail.end).text, log->tail.end, &fresh,
                       err));
    log->must_roll = false;

    LOCK_SCOPE(&log->lock);
    if (log->bases.len == 0 || last_base(log) != fresh.end)
        VEC_PUSH(&log->bases, fresh.end);
    log->tail = fresh;
    return OK;
}

static bool should_roll(const local_log *log, int64_t now_ms) {
    if (log->must_roll || log->bases.len == 0)
        return true;
    if (log->tail.size_bytes == SEGMENT_HEADER_BYTES)
        return false;
    return log->tail.size_bytes >= log->store->options.segment_bytes ||
           log->tail.end / log_position_at(SEGMENT_SPAN_MS) <
               log_position_at(now_ms) / log_position_at(SEGMENT_SPAN_MS);
}

static status write_batches(file *f, log_append *group, int64_t now_ms, segment_tail *tail,
                            error *err) {
    uint64_t synced_bytes = tail->size_bytes;
    for (log_append *append = group; append; append = append->next) {
        log_batch *batch = &append->batch;
        batch_header header = {
            .body_checksum = append->checksum,
            .body_bytes = (uint32_t)log_batch_body(batch).len,
            .count = batch->count,
            .first_position = MAX(tail->end, log_position_at(now_ms)),
            .previous_end = tail->end,
            .synced_bytes = synced_bytes,
            .arrival_ms = now_ms,
            .shard_mask = batch->shard_mask,
        };
        batch_header_encode(&header, tail->salt, tail->size_bytes, batch->bytes.ptr);
        TRY(file_write(f, tail->size_bytes, buffer_view(&batch->bytes), err));
        append->first_position = header.first_position;
        tail->size_bytes += batch_bytes(&header);
        tail->end = batch_end(&header);
    }
    return OK;
}

// Takes back a group that failed. Returns whether it is surely gone.
static bool undo_group(local_log *log, file *f) {
    error ignored;
    return succeeded(file_truncate(f, log->tail.size_bytes, &ignored)) &&
           succeeded(file_sync(f, &ignored));
}

static status write_group(local_log *log, log_append *group, error *err) {
    const runtime *rt = log->store->rt;
    int64_t now_ms = clock_now_ms(&rt->clock);
    if (should_roll(log, now_ms))
        TRY(roll(log, err));
    TRY(fs_check_room(rt->fs, directory_path(log->store, log->id).text,
                      log->store->options.reserve_bytes, err));

    SCOPED(file_close) file *f = NULL;
    TRY(file_open(rt->fs, local_segment_path(log, last_base(log)).text, FILE_UPDATE, &f, err));
    segment_tail tail = log->tail;
    status result = write_batches(f, group, now_ms, &tail, err);
    if (succeeded(result)) {
        result = file_sync(f, err);
        log->must_roll = failed(result);
    }
    if (failed(result)) {
        if (undo_group(log, f))
            return result;
        log->must_roll = true;
        return (status){ST_IO};
    }
    segment_mark_synced(f, &tail);
    LOCK_SCOPE(&log->lock);
    log->tail = tail;
    return OK;
}

// Oldest first.
static log_append *take_waiting(local_log *log) {
    LOCK_SCOPE(&log->lock);
    log_append *group = NULL;
    while (log->waiting) {
        log_append *append = log->waiting;
        log->waiting = append->next;
        append->next = group;
        group = append;
    }
    return group;
}

static void become_writer(local_log *log) {
    LOCK_SCOPE(&log->lock);
    while (log->has_writer)
        condition_wait(&log->writer_left, &log->lock);
    log->has_writer = true;
}

static void leave_writing(local_log *log) {
    LOCK_SCOPE(&log->lock);
    log->has_writer = false;
    condition_broadcast(&log->writer_left);
}

// The next group starts on another thread while this one tells its callers, who may close the log.
static void commit_waiting(void *argument) {
    local_log *log = argument;
    become_writer(log);
    log_append *group = take_waiting(log);
    error err = {0};
    status result = write_group(log, group, &err);
    if (failed(result) && result.code != ST_NO_SPACE)
        LOG_ERROR(&log->store->rt->log, "%s", err.text);
    leave_writing(log);

    mutex_lock(&log->lock);
    log->is_committing = log->waiting != NULL;
    if (log->is_committing)
        pool_submit(log->store->writers, &log->commit);
    mutex_unlock(&log->lock);

    while (group) {
        log_append *append = group;
        group = append->next;
        append->done(append->context, result, &err);
    }
}

static void append_batch(record_log *base, log_append *append) {
    local_log *log = (local_log *)base;
    slice body = log_batch_body(&append->batch);
    INVARIANT(append->batch.count > 0 && body.len <= LOG_BATCH_MAX_BYTES);
    append->checksum = crc32c_add(0, body);

    mutex_lock(&log->lock);
    append->next = log->waiting;
    log->waiting = append;
    bool starts_commit = !log->is_committing;
    log->is_committing = true;
    mutex_unlock(&log->lock);
    if (starts_commit)
        pool_submit(log->store->writers, &log->commit);
}

static log_extent get_extent(record_log *base) {
    local_log *log = (local_log *)base;
    LOCK_SCOPE(&log->lock);
    return (log_extent){
        .start = log->start,
        .end = {.position = log->tail.end, .hint = log->tail.size_bytes},
    };
}

// Oldest first, and each durably, so that a crash cannot leave a hole in the log.
static status drop_first_segment(local_log *log, error *err) {
    const filesystem *fs = log->store->rt->fs;
    log_path path = local_segment_path(log, log->bases.items[0]);
    mutex_lock(&log->lock);
    log->start = log->bases.items[1];
    mutex_unlock(&log->lock);
    TRY(fs_remove(fs, path.text, err));
    TRY(fs_sync_parent(fs, path.text, err));
    LOCK_SCOPE(&log->lock);
    log->bases.len--;
    memmove(log->bases.items, log->bases.items + 1, log->bases.len * sizeof(uint64_t));
    return OK;
}

// The last segment is never dropped, since its name keeps the log's end: an empty one follows it.
static status trim_step(local_log *log, uint64_t before, bool *is_done, error *err) {
    if (log->bases.len > 1 && log->bases.items[1] <= before)
        return drop_first_segment(log, err);
    if (log->bases.len == 1 && last_base(log) < log->tail.end && log->tail.end <= before)
        return roll(log, err);
    *is_done = true;
    return OK;
}

static status trim_log(record_log *base, uint64_t before, error *err) {
    local_log *log = (local_log *)base;
    for (bool is_done = false; !is_done;) {
        become_writer(log);
        status result = trim_step(log, before, &is_done, err);
        leave_writing(log);
        TRY(result);
    }
    return OK;
}

static bool may_trim(record_log *base, uint64_t before) {
    local_log *log = (local_log *)base;
    LOCK_SCOPE(&log->lock);
    if (log->bases.len > 1)
        return log->bases.items[1] <= before;
    return log->start < log->tail.end && log->tail.end <= before;
}

static void close_log(record_log *base) {
    local_log *log = (local_log *)base;
    INVARIANT(!log->is_committing);
    vec_release(&log->bases);
    memory_free(log);
}

status local_list_segments(const filesystem *fs, const char *directory, base_vec *bases,
                           error *err) {
    SCOPED(arena_release) arena mem = {0};
    text_vec names = {0};
    TRY(fs_list(fs, directory, &mem, &names, err));
    VEC_EACH (name, &names) {
        slice text = slice_text(*name);
        uint64_t base;
        if (slice_is(slice_drop(text, BASE_DIGITS), ".log") &&
            slice_to_u64(slice_take(text, BASE_DIGITS), &base))
            VEC_PUSH(bases, base);
    }
    return OK;
}

static status recover(local_log *log, error *err) {
    const filesystem *fs = log->store->rt->fs;
    log_path directory = directory_path(log->store, log->id);
    status listed = local_list_segments(fs, directory.text, &log->bases, err);
    if (listed.code == ST_NOT_FOUND)
        return OK;
    TRY(listed);
    // The process may have died between making a name and syncing it.
    TRY(fs_sync_parent(fs, directory.text, err));
    TRY(fs_sync_directory(fs, directory.text, err));
    if (log->bases.len == 0)
        return OK;
    log->start = log->bases.items[0];
    return segment_recover(fs, local_segment_path(log, last_base(log)).text, last_base(log),
                           &log->tail, err);
}

static status open_log(log_store *base, int64_t id, record_log **out, error *err) {
    local_log *log = NEW(local_log);
    log->base.methods = base->methods;
    log->store = (local_store *)base;
    log->id = id;
    log->commit = (task){.run = commit_waiting, .argument = log};
    status result = recover(log, err);
    if (failed(result)) {
        close_log(&log->base);
        return result;
    }
    *out = &log->base;
    return OK;
}

static status erase_log(log_store *base, int64_t id, error *err) {
    local_store *store = (local_store *)base;
    TRY(fs_remove_tree(store->rt->fs, directory_path(store, id).text, err));
    return fs_sync_directory(store->rt->fs, store->options.directory, err);
}

static void close_store(log_store *base) {
    local_store *store = (local_store *)base;
    pool_close(&store->writers);
    arena_release(&store->mem);
    memory_free(store);
}

static const log_methods local_methods = {
    .open = open_log,
    .erase = erase_log,
    .close_store = close_store,
    .append = append_batch,
    .read = local_log_read,
    .extent = get_extent,
    .trim = trim_log,
    .may_trim = may_trim,
    .close = close_log,
};

status local_logs_open(const runtime *rt, const local_log_options *options, log_store **out,
                       error *err) {
    TRY(fs_make_directories(rt->fs, options->directory, err));
    local_store *store = NEW(local_store);
    store->base.methods = &local_methods;
    store->rt = rt;
    store->options = *options;
    store->options.directory = arena_copy_text(&store->mem, options->directory);
    store->writers = pool_open("log", WRITER_THREADS);
    *out = &store->base;
    return OK;
}
