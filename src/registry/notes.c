#include "registry/registry_private.h"

enum { NOTES_PER_VERSION = 10 };

status version_note_insert(meta_txn *txn, const char *version_id, version_note note, error *err) {
    status inserted = meta_run(txn,
                               SQL("INSERT INTO registry_notes VALUES ($1, $2, $3, $4)", version_id,
                                   note.key, note.value, note.created_ms),
                               err);
    if (inserted.code == ST_EXISTS)
        return fail(err, ST_EXISTS,
                    "Resource already exist for schema version id: %s, metadata key: %s, "
                    "metadata value: %s",
                    version_id, note.key, note.value);
    return inserted;
}

status registry_add_note(registry_service *service, version_ref ref, version_note note, arena *mem,
                         schema_version *version, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->meta, &txn, err));
    TRY(schema_version_load(service, txn, ref, mem, version, err));
    note.created_ms = clock_now_ms(&service->rt->clock);
    TRY(version_note_insert(txn, version->id, note, err));
    int64_t count;
    TRY(meta_query_int(
        txn, SQL("SELECT count(*) FROM registry_notes WHERE version_id = $1", version->id), &count,
        err));
    if (count > NOTES_PER_VERSION)
        return fail(err, ST_LIMIT, "A schema version holds at most %d metadata pairs.",
                    NOTES_PER_VERSION);
    return meta_commit(txn, err);
}

status registry_remove_note(registry_service *service, version_ref ref, version_note note,
                            arena *mem, schema_version *version, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->meta, &txn, err));
    TRY(schema_version_load(service, txn, ref, mem, version, err));
    int64_t removed;
    TRY(meta_change(
        txn,
        SQL("DELETE FROM registry_notes WHERE version_id = $1 AND key = $2 AND value = $3",
            version->id, note.key, note.value),
        &removed, err));
    if (!removed)
        return fail(err, ST_NOT_FOUND, "Schema version %s has no metadata %s=%s.", version->id,
                    note.key, note.value);
    return meta_commit(txn, err);
}

status registry_list_notes(registry_service *service, version_ref ref, arena *mem,
                           schema_version *version, version_note_vec *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->meta, &txn, err));
    TRY(schema_version_load(service, txn, ref, mem, version, err));
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("SELECT key, value, created_ms FROM registry_notes WHERE version_id = $1"
                       " ORDER BY key, created_ms DESC, value",
                       version->id),
                   mem, &rows, err));
    *out = (version_note_vec){0};
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, out, (version_note){row_text(row, 0), row_text(row, 1), row_int(row, 2)});
    return OK;
}
