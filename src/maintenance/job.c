#include "maintenance/job.h"

const char *const figure_names[DID_COUNT] = {
    [DID_FILES_REPLACED] = "filesReplaced",
    [DID_BYTES_REPLACED] = "bytesReplaced",
    [DID_FILES_WRITTEN] = "filesWritten",
    [DID_BYTES_WRITTEN] = "bytesWritten",
    [DID_ROWS_WRITTEN] = "rowsWritten",
    [DID_ROWS_EXPIRED] = "rowsExpired",
    [DID_MANIFESTS_MERGED] = "manifestsMerged",
    [DID_SNAPSHOTS_EXPIRED] = "snapshotsExpired",
    [DID_FILES_NONCURRENT] = "filesMadeNoncurrent",
    [DID_FILES_RESTORED] = "filesRestored",
    [DID_FILES_DELETED] = "filesDeleted",
    [DID_BYTES_DELETED] = "bytesDeleted",
};

status job_load(job *j, error *err) {
    // The pin first: if it has gone by then, its rewrite's commit is in the table.
    if (j->pins)
        TRY(j->pins->get(j->pins, &j->pin, err));
    TRY(client_load_table(j->catalog, j->name, &j->mem, &j->table, err));
    slice rest = slice_text(j->table.metadata_location);
    if (j->location &&
        !(slice_skip_prefix(&rest, slice_text(j->location)) && slice_starts_with(rest, SLICE("/"))))
        return fail(err, ST_CONFLICT, "The name %s.%s now belongs to another table.",
                    j->name.namespace_name, j->name.name);
    return OK;
}

status job_check_cancelled(const job *j, error *err) {
    if (j->is_cancelled && *j->is_cancelled)
        return fail(err, ST_CANCELLED, "the server is stopping");
    return OK;
}

status job_check_gc_enabled(const job *j, error *err) {
    if (!metadata_property_bool(j->table.metadata, "gc.enabled", true))
        return fail(err, ST_INVALID,
                    "The table's property gc.enabled is false, so nothing is expired or removed.");
    return OK;
}

void job_release(job *j) {
    arena_release(&j->mem);
}

void job_describe(const job *j, status result, const error *err, json_t *into) {
    doc_set_text(into, "status", succeeded(result) ? "Successful" : "Failed");
    if (failed(result))
        doc_set(into, "failureMessage", doc_string(slice_text(err->text)));
    for (job_figure figure = 0; figure < DID_COUNT; figure++)
        if (j->did[figure])
            doc_set_int(into, figure_names[figure], j->did[figure]);
}
