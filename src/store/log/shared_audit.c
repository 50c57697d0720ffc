#include "store/log/shared_audit.h"

#include "base/digest.h"
#include "store/log/log_index.h"
#include "store/log/shared.h"

#include <inttypes.h>

#define CACHE_BYTES (16 * MIB)

status record_log_summarise(record_log *log, log_summary *out, error *err) {
    log_query query = {
        .shard = LOG_ALL_SHARDS,
        .end = LOG_NO_END,
        .not_before_ms = INT64_MIN,
        .max_records = SIZE_MAX,
        .max_bytes = CHUNK_FULL_BYTES,
    };
    log_cursor at = {record_log_extent(log).start};
    SCOPED(log_run_release) log_run run = {0};
    do {
        TRY(record_log_read(log, &at, &query, &run, err));
        out->count += run.records.len;
        VEC_EACH (record, &run.records) {
            uint64_t labels[] = {record->position, (uint64_t)record->arrival_ms, record->shard};
            out->checksum = crc32c_add(out->checksum, slice_of(labels, sizeof labels));
            out->checksum = crc32c_add(crc32c_add(out->checksum, record->data), record->key);
        }
    } while (run.records.len > 0);
    return OK;
}

static status check_log(log_store *logs, int64_t id, log_summary *out, error *err) {
    SCOPED(record_log_close) record_log *log = NULL;
    *out = (log_summary){0};
    TRY(record_log_open(logs, id, &log, err));
    TRY_IN(record_log_summarise(log, out, err), err, "record log %" PRId64, id);
    return OK;
}

status shared_logs_check(runtime *rt, meta_store *meta, backing_store *backing, findings *found,
                         uint64_t *record_count, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(log_store_close) log_store *logs = NULL;
    shared_log_options options = {rt, meta, backing, .memory_bytes = CACHE_BYTES};
    meta_rows ids;
    TRY(shared_logs_open(&options, &logs, err));
    TRY(meta_read(meta, SQL("SELECT id FROM record_logs ORDER BY id"), &mem, &ids, err));
    VEC_EACH (id, &ids) {
        log_summary summary;
        status result;
        do // Retention may overtake the reader.
            result = check_log(logs, row_int(id, 0), &summary, err);
        while (failed(result) && error_is(err, "PositionTrimmed"));
        findings_note(found, result, err);
        *record_count += summary.count;
    }
    return OK;
}
