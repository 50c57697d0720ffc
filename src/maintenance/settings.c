#include "maintenance/settings.h"

#include "base/clock.h"
#include "base/memory.h"

const char *const job_names[] = {"recordExpiration", "icebergCompaction",
                                 "icebergSnapshotManagement", "icebergUnreferencedFileRemoval",
                                 NULL};
const char *const strategy_names[] = {"auto", "binpack", "sort", "z-order", NULL};

static json_t *defaults_of(job_kind kind) {
    switch (kind) {
    case JOB_COMPACTION:
        return json_pack("{ss s{si ss}}", "status", "enabled", "settings", "targetFileSizeMB",
                         MAX_TARGET_MEGABYTES, "strategy", "auto");
    case JOB_SNAPSHOT_EXPIRY:
        return json_pack("{ss s{si si}}", "status", "enabled", "settings", "minSnapshotsToKeep", 1,
                         "maxSnapshotAgeHours", 120);
    case JOB_FILE_REMOVAL:
        return json_pack("{ss s{si si}}", "status", "enabled", "settings", "unreferencedDays", 3,
                         "nonCurrentDays", 10);
    default:
        return json_pack("{ss}", "status", "disabled");
    }
}

json_t *configuration_complete(job_kind kind, const json_t *chosen, arena *mem) {
    json_t *whole = doc_keep(mem, defaults_of(kind));
    if (chosen)
        json_object_update_recursive(whole, doc_keep(mem, json_deep_copy(chosen)));
    return whole;
}

maintenance_settings settings_from(const json_t *const chosen[JOB_COUNT]) {
    SCOPED(arena_release) arena mem = {0};
    maintenance_settings s = {0};
    const json_t *of[JOB_COUNT];
    for (job_kind kind = 0; kind < JOB_COUNT; kind++) {
        const json_t *whole = configuration_complete(kind, chosen[kind], &mem);
        s.is_enabled[kind] = text_equal(doc_text(whole, "status"), "enabled");
        of[kind] = doc_get(whole, "settings");
    }
    s.record_age_ms = doc_int(of[JOB_RECORD_EXPIRY], "days", 0) * DAY_MS;
    s.target_bytes = doc_int(of[JOB_COMPACTION], "targetFileSizeMB", 0) * (int64_t)MIB;
    int named = text_index(strategy_names, doc_text(of[JOB_COMPACTION], "strategy"));
    s.strategy = named < 0 ? STRATEGY_AUTO : (strategy)named;
    s.min_snapshots = doc_int(of[JOB_SNAPSHOT_EXPIRY], "minSnapshotsToKeep", 0);
    s.snapshot_age_ms = doc_int(of[JOB_SNAPSHOT_EXPIRY], "maxSnapshotAgeHours", 0) * HOUR_MS;
    s.unreferenced_ms = doc_int(of[JOB_FILE_REMOVAL], "unreferencedDays", 0) * DAY_MS;
    s.noncurrent_ms = doc_int(of[JOB_FILE_REMOVAL], "nonCurrentDays", 0) * DAY_MS;
    s.owner_chose_retention = json_object_size(doc_get(chosen[JOB_SNAPSHOT_EXPIRY], "settings"));
    return s;
}
