#include "table/summary.h"

#include <inttypes.h>

static const struct {
    const char *added;
    const char *removed;
    const char *total;
} keys[] = {
    [TALLY_DATA_FILES] = {"added-data-files", "deleted-data-files", "total-data-files"},
    [TALLY_RECORDS] = {"added-records", "deleted-records", "total-records"},
    [TALLY_BYTES] = {"added-files-size", "removed-files-size", "total-files-size"},
    [TALLY_DELETE_FILES] = {"added-delete-files", "removed-delete-files", "total-delete-files"},
    [TALLY_POSITION_DELETES] = {"added-position-deletes", "removed-position-deletes",
                                "total-position-deletes"},
    [TALLY_EQUALITY_DELETES] = {"added-equality-deletes", "removed-equality-deletes",
                                "total-equality-deletes"},
};

static void count_file(tally *t, int64_t *counts, const partition_type *type, const data_file *f) {
    static const tally_kind rows_of[] = {
        [CONTENT_DATA] = TALLY_RECORDS,
        [CONTENT_POSITION_DELETES] = TALLY_POSITION_DELETES,
        [CONTENT_EQUALITY_DELETES] = TALLY_EQUALITY_DELETES,
    };
    int64_t bytes = data_file_is_vector(f) ? f->content_size_bytes : f->size_bytes;
    counts[f->content == CONTENT_DATA ? TALLY_DATA_FILES : TALLY_DELETE_FILES]++;
    counts[rows_of[f->content]] = amount_add(counts[rows_of[f->content]], f->record_count);
    counts[TALLY_BYTES] = amount_add(counts[TALLY_BYTES], bytes);

    SCOPED(buffer_release) buffer key = {0};
    buffer_append_le32(&key, (uint32_t)f->spec_id);
    partition_append_key(&key, type, f->partition);
    set_add(&t->partitions, buffer_view(&key));
}

void tally_added(tally *t, const partition_type *type, const data_file *f) {
    count_file(t, t->added, type, f);
}

void tally_removed(tally *t, const partition_type *type, const data_file *f) {
    count_file(t, t->removed, type, f);
}

static void set_count(json_t *summary, const char *key, int64_t count) {
    doc_set(summary, key, json_sprintf("%" PRId64, count));
}

static int64_t total_after(const tally *t, const json_t *before, tally_kind kind) {
    if (!before)
        return t->added[kind];
    int64_t total = 0;
    if (!slice_to_i64(slice_text(doc_text(before, keys[kind].total)), &total) ||
        total < t->removed[kind])
        return NOT_GIVEN;
    return amount_add(total - t->removed[kind], t->added[kind]);
}

void tally_summarise(const tally *t, const json_t *before, json_t *summary) {
    for (tally_kind kind = 0; kind < TALLY_KIND_COUNT; kind++) {
        int64_t total = total_after(t, before, kind);
        if (t->added[kind])
            set_count(summary, keys[kind].added, t->added[kind]);
        if (t->removed[kind])
            set_count(summary, keys[kind].removed, t->removed[kind]);
        if (total != NOT_GIVEN)
            set_count(summary, keys[kind].total, total);
    }
    set_count(summary, "changed-partition-count", (int64_t)t->partitions.len);
}

void tally_release(tally *t) {
    map_release(&t->partitions);
}
