#include "cost/what_if.h"

#include "base/memory.h"
#include "stream/metrics.h"

#define MAX_GB_PER_DAY 1e7
#define COMPACTED_FILE_BYTES (512.0 * MIB)

enum {
    COMPRESSION_RATIO = 5,
    COMMIT_MINUTES = 5,
    FILES_PER_COMMIT = 4, // Data, a manifest, a manifest list and metadata.
    SNAPSHOT_DAYS = 5,    // S3 Tables keeps a commit's files this long.
};

status usage_what_if(double gb_per_day, int64_t record_bytes, json_t *report, error *err) {
    bool is_sensible = gb_per_day > 0 && gb_per_day <= MAX_GB_PER_DAY; // Which NaN is not.
    if (!is_sensible)
        return fail(err, ST_INVALID, "the GB a day must be more than 0 and at most %.0f",
                    MAX_GB_PER_DAY);
    double json_bytes = gb_per_day * GIB * DAYS_IN_MONTH;
    double parquet_bytes = json_bytes / COMPRESSION_RATIO;
    double compacted_files = parquet_bytes / COMPACTED_FILE_BYTES;
    double commits_a_day = 24.0 * 60 / COMMIT_MINUTES;
    double files = (commits_a_day * DAYS_IN_MONTH * FILES_PER_COMMIT) + compacted_files;
    double rounding = (double)billed_record_bytes((size_t)record_bytes) / (double)record_bytes;
    monthly_usage usage = {{
        [ITEM_STREAM_IN] = json_bytes * rounding,
        [ITEM_STREAM_HOURS] = 24 * DAYS_IN_MONTH,
        [ITEM_TABLE_DELIVERY] = json_bytes,
        [ITEM_TABLE_STORAGE] = parquet_bytes / 2,
        [ITEM_PUT_REQUESTS] = files,
        [ITEM_GET_REQUESTS] = files,
        [ITEM_MONITORED_OBJECTS] =
            (commits_a_day * SNAPSHOT_DAYS * FILES_PER_COMMIT) + (compacted_files / 2),
        [ITEM_COMPACTED_OBJECTS] = commits_a_day * DAYS_IN_MONTH,
        [ITEM_COMPACTED_DATA] = parquet_bytes,
    }};
    doc_set_text(report, "basis", "what-if");
    estimate_set_usage(report, &usage);
    estimate_add_note(report,
                      "One stream carries %g GB a day, in records of %jd bytes, to one table.",
                      gb_per_day, (intmax_t)record_bytes);
    estimate_add_note(report,
                      "Parquet takes 1/%d of the JSON's size. A commit comes every %d minutes, and "
                      "each file is compacted once.",
                      COMPRESSION_RATIO, COMMIT_MINUTES);
    estimate_add_note(report, "Storage is the first month's average. Nothing else reads the data.");
    return OK;
}
