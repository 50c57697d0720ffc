#include "maintenance/removal.h"

#include "base/memory.h"
#include "maintenance/reach.h"
#include "maintenance/retention.h"

#define COPY_BYTES MIB

const char *noncurrent_bucket(const char *table_id, arena *mem) {
    return arena_format(mem, "calve_noncurrent_%s", table_id);
}

// Released files

// Keys on their way into the ledger.
typedef struct {
    const job *job;
    arena mem;
    text_vec keys;
} release_notes;

static status store_notes(release_notes *notes, error *err) {
    const table_estate *estate = notes->job->context;
    int64_t now_ms = clock_now_ms(&notes->job->rt->clock);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(estate->meta, &txn, err));
    VEC_EACH (key, &notes->keys)
        TRY(meta_run(txn,
                     SQL("INSERT INTO maintenance_released (table_id, object_key, released_ms) "
                         "VALUES ($1, $2, $3) "
                         "ON CONFLICT (table_id, object_key) DO UPDATE SET released_ms = $3",
                         estate->table_id, *key, now_ms),
                     err));
    arena_release(&notes->mem);
    notes->keys = (text_vec){0};
    return meta_commit(txn, err);
}

static status note_key(void *context, const char *key, error *err) {
    release_notes *notes = context;
    VEC_PUSH_IN(&notes->mem, &notes->keys, arena_copy_text(&notes->mem, key));
    return notes->keys.len < OBJECT_PAGE_MAX ? OK : store_notes(notes, err);
}

static status note_released(reach *files, release_notes *notes, const bool *is_kept, error *err) {
    const loaded_table *table = &notes->job->table;
    const table_metadata *m = table->metadata;
    for (size_t i = 0; i < m->snapshots.len; i++)
        if (is_kept[i])
            TRY(reach_add_snapshot(files, table, &m->snapshots.items[i], err));
    files->on_new = note_key;
    files->context = notes;
    for (size_t i = 0; i < m->snapshots.len; i++) {
        if (is_kept[i])
            continue;
        // A snapshot that has lost files can still expire. What is left of it counts as orphans.
        status walked = reach_add_snapshot(files, table, &m->snapshots.items[i], err);
        if (walked.code != ST_NOT_FOUND && walked.code != ST_CORRUPT)
            TRY(walked);
    }
    return store_notes(notes, err);
}

status release_files(job *j, const bool *is_kept, error *err) {
    const table_estate *estate = j->context;
    if (!estate->warehouse)
        return OK;
    SCOPED(reach_release) reach files = {.job = j, .bucket = estate->warehouse};
    release_notes notes = {.job = j};
    status result = note_released(&files, &notes, is_kept, err);
    arena_release(&notes.mem);
    return result;
}

// Moving files

// ST_EXISTS if `if_absent` and the key is taken.
static status copy_object(const job *j, object_name from, const char *to_bucket, bool if_absent,
                          error *err) {
    const table_estate *estate = j->context;
    SCOPED(object_reader_close) object_reader *reader = NULL;
    SCOPED(object_writer_close) object_writer *writer = NULL;
    SCOPED(buffer_release) buffer chunk = {0};
    TRY(object_open(estate->objects, from, &reader, err));
    object_options options = {
        .if_absent = if_absent, .skip_md5 = true, .attributes = reader->info.attributes};
    TRY(object_create(estate->objects, (object_name){to_bucket, from.key}, &options, &writer, err));
    uint64_t size_bytes = reader->source.size_bytes;
    for (uint64_t offset = 0; offset < size_bytes; offset += chunk.len) {
        TRY(job_check_cancelled(j, err));
        chunk.len = 0;
        TRY(source_read(&reader->source, offset, MIN(COPY_BYTES, size_bytes - offset), &chunk,
                        err));
        TRY(sink_write(&writer->sink, buffer_view(&chunk), err));
    }
    return object_commit(writer, err);
}

typedef enum { FATE_STAY, FATE_NONCURRENT, FATE_RESTORE, FATE_DELETE } fate;

typedef struct sweep {
    job *job;
    const table_estate *estate;
    const char *noncurrent;
    reach *live; // Null while restoring.
    int64_t now_ms;
    const char *bucket; // The one in hand.
    status (*judge)(const struct sweep *s, const object_info *object, fate *out, error *err);
} sweep;

// Another node may have moved the file there and back by the time that it is deleted here. What
// lies here then is the only copy, and has another ETag.
static status move_object(const sweep *s, const object_info *object, bool is_restore,
                          bool *is_moved, error *err) {
    object_name name = {s->bucket, object->key};
    const char *to_bucket = is_restore ? s->estate->warehouse : s->noncurrent;
    status result = copy_object(s->job, name, to_bucket, is_restore, err);
    if (succeeded(result))
        result = object_delete_if(s->estate->objects, name, object->etag, err);
    *is_moved = succeeded(result);
    // Then someone else has deleted the file, or has written another in its place.
    bool is_overtaken =
        result.code == ST_NOT_FOUND || result.code == ST_EXISTS || result.code == ST_CONFLICT;
    return is_overtaken ? OK : result;
}

// *has_left says whether the object has left the bucket in hand, or is now to be deleted from it.
static status carry_out(const sweep *s, const object_info *object, fate verdict, bool *has_left,
                        error *err) {
    job *j = s->job;
    *has_left = false;
    if (verdict == FATE_STAY)
        return OK;
    if (verdict != FATE_DELETE && !j->is_dry_run) {
        TRY(move_object(s, object, verdict == FATE_RESTORE, has_left, err));
        if (!*has_left)
            return OK;
    }
    *has_left = !j->is_dry_run;
    j->did[DID_FILES_NONCURRENT] += verdict == FATE_NONCURRENT;
    j->did[DID_FILES_RESTORED] += verdict == FATE_RESTORE;
    if (verdict == FATE_DELETE) {
        j->did[DID_FILES_DELETED]++;
        j->did[DID_BYTES_DELETED] += (int64_t)object->size_bytes;
    }
    return OK;
}

static status forget_keys(const table_estate *estate, const text_vec *keys, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(estate->meta, &txn, err));
    VEC_EACH (key, keys)
        TRY(meta_run(txn,
                     SQL("DELETE FROM maintenance_released WHERE table_id = $1 AND object_key = $2",
                         estate->table_id, *key),
                     err));
    return meta_commit(txn, err);
}

// Adds what the table has come to refer to since it was last loaded.
static status refresh(const sweep *s, error *err) {
    job *j = s->job;
    arena_release(&j->mem);
    TRY(job_load(j, err));
    TRY(job_check_gc_enabled(j, err));
    TRY(reach_add_table(s->live, &j->table, err));
    if (s->live->outsider)
        return fail(err, ST_INVALID,
                    "Iceberg validation exception: the table refers to '%s', which is outside its "
                    "warehouse, so no file is removed.",
                    s->live->outsider);
    return OK;
}

static status sweep_page(const sweep *s, const object_page *page, error *err) {
    SCOPED(vec_release) text_vec gone = {0};
    SCOPED(vec_release) text_vec doomed = {0};
    if (s->live && page->objects.len)
        TRY(refresh(s, err));
    VEC_EACH (object, &page->objects) {
        fate verdict = FATE_STAY;
        bool has_left;
        TRY(s->judge(s, object, &verdict, err));
        TRY(carry_out(s, object, verdict, &has_left, err));
        if (has_left)
            VEC_PUSH(&gone, object->key);
        if (has_left && verdict == FATE_DELETE)
            VEC_PUSH(&doomed, object->key);
    }
    if (!gone.len)
        return OK;
    TRY(objects_delete(s->estate->objects, s->bucket, doomed.items, doomed.len, err));
    return forget_keys(s->estate, &gone, err);
}

static status sweep_bucket(const sweep *s, error *err) {
    SCOPED(buffer_release) buffer after = {0};
    do {
        SCOPED(arena_release) arena mem = {0};
        object_query query = {s->bucket, .after = after.len ? buffer_text(&after) : NULL};
        object_page page;
        TRY(job_check_cancelled(s->job, err));
        TRY(objects_list(s->estate->objects, &query, &mem, &page, err));
        TRY(sweep_page(s, &page, err));
        after.len = 0;
        buffer_append_text(&after, page.next);
    } while (after.len);
    return OK;
}

// Verdicts

static bool metadata_file_number(const char *path, uint64_t *out) {
    const char *last_slash = strrchr(path, '/');
    slice name = slice_text(last_slash ? last_slash + 1 : path);
    return text_ends_with(path, ".metadata.json") && slice_to_u64(slice_cut(&name, '-'), out);
}

// A commit in progress would have a later number than the current file.
static bool is_old_metadata(const job *j, const char *key) {
    uint64_t number;
    uint64_t current;
    return metadata_file_number(key, &number) &&
           metadata_file_number(j->table.metadata_location, &current) && number < current;
}

// 0 if the file was never released, or has been written again since.
static status find_release(const sweep *s, const object_info *object, int64_t *released_ms,
                           error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(s->estate->meta, &txn, err));
    return meta_query_int(txn,
                          SQL("SELECT released_ms FROM maintenance_released "
                              "WHERE table_id = $1 AND object_key = $2 AND released_ms >= $3",
                              s->estate->table_id, object->key, object->modified_ms),
                          released_ms, err);
}

static status judge_current(const sweep *s, const object_info *object, fate *out, error *err) {
    const job *j = s->job;
    int64_t age_ms = s->now_ms - object->modified_ms;
    if (age_ms < RELEASE_GRACE_MS || reach_has(s->live, object->key))
        return OK;
    int64_t released_ms = object->modified_ms;
    if (!j->is_thinned || !is_old_metadata(j, object->key))
        TRY(find_release(s, object, &released_ms, err));

    int64_t rewriting_since_ms = j->pin.started_ms;
    bool may_be_output = rewriting_since_ms && object->modified_ms >= rewriting_since_ms;
    if (released_ms && s->now_ms - released_ms >= RELEASE_GRACE_MS)
        *out = j->is_thinned ? FATE_DELETE : FATE_NONCURRENT;
    else if (!released_ms && age_ms >= j->settings.unreferenced_ms && !may_be_output)
        *out = FATE_NONCURRENT;
    return OK;
}

static status judge_noncurrent(const sweep *s, const object_info *object, fate *out, error *err) {
    if (reach_has(s->live, object->key)) {
        SCOPED(arena_release) arena mem = {0};
        object_name original = {s->estate->warehouse, object->key};
        object_info info;
        status found = object_head(s->estate->objects, original, &mem, &info, err);
        if (found.code == ST_NOT_FOUND) {
            *out = FATE_RESTORE;
            return OK;
        }
        TRY(found);
    }
    if (s->now_ms - object->modified_ms >= s->job->settings.noncurrent_ms)
        *out = FATE_DELETE;
    return OK;
}

static status judge_restorable(const sweep *s, const object_info *object, fate *out, error *err) {
    (void)s;
    (void)object;
    (void)err;
    *out = FATE_RESTORE;
    return OK;
}

status remove_files(job *j, error *err) {
    const table_estate *estate = j->context;
    if (!estate->warehouse)
        return fail(err, ST_UNSUPPORTED,
                    "The table lives in a general purpose bucket, which it may share with other "
                    "data, so no file is removed.");
    TRY(job_check_gc_enabled(j, err));
    SCOPED(arena_release) arena mem = {0};
    SCOPED(reach_release) reach live = {.job = j, .bucket = estate->warehouse};
    const char *noncurrent = noncurrent_bucket(estate->table_id, &mem);
    sweep s = {j, estate, noncurrent, &live, clock_now_ms(&j->rt->clock)};
    s.bucket = noncurrent;
    s.judge = judge_noncurrent;
    TRY(sweep_bucket(&s, err));
    s.bucket = estate->warehouse;
    s.judge = judge_current;
    TRY(sweep_bucket(&s, err));
    if (j->is_dry_run)
        return OK;
    // What is left of these is in use again, or was removed by a client.
    return meta_write(
        estate->meta,
        SQL("DELETE FROM maintenance_released WHERE table_id = $1 AND released_ms < $2",
            estate->table_id, s.now_ms - RELEASE_GRACE_MS),
        NULL, err);
}

status restore_files(job *j, error *err) {
    const table_estate *estate = j->context;
    SCOPED(arena_release) arena mem = {0};
    sweep s = {j, estate, .bucket = noncurrent_bucket(estate->table_id, &mem),
               .judge = judge_restorable};
    return sweep_bucket(&s, err);
}
