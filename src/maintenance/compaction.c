// Compaction: gathers a table's files by partition, and rewrites those that tiers.h chooses.
#include "base/digest.h"
#include "base/map.h"
#include "base/memory.h"
#include "maintenance/tiers.h"
#include "table/storage.h"

// A run that nobody waits for ends after this much, and comes back after other tables' turns.
#define TURN_BYTES ((int64_t)(2 * GIB))

enum {
    CANDIDATE_BYTES = 8192, // Of the reservation, for each file that may be held as a candidate.
    GROUP_TARGETS = 16,     // The most that is rewritten, and sorted, together, in target sizes.
    MANY_MANIFESTS = 32,
};

typedef struct {
    const partition_spec *spec;
    scan_task_vec files; // On the heap.
} partition_files;

// The candidates of some of the partitions: a large table is gone through in several shares.
typedef struct {
    rewriter *rewriter;
    uint64_t share;
    uint64_t share_count;
    arena mem;
    map by_key;
    VEC(partition_files *) partitions;
    size_t file_count;
    bool is_cut_short;
} survey;

static void survey_release(survey *s) {
    VEC_EACH (partition, &s->partitions)
        vec_release(&(*partition)->files);
    map_release(&s->by_key);
    arena_release(&s->mem);
}

static size_t max_candidates(const rewriter *r) {
    return MAX(r->memory.bytes / CANDIDATE_BYTES, 1024);
}

static status add_candidate(survey *s, const scan_task *task, arena *scratch, error *err) {
    const data_file *f = &task->data.file;
    const partition_type *type;
    TRY(storage_partition_type(s->rewriter->job->table.metadata, NULL, f->spec_id, scratch, &type,
                               err));
    SCOPED(buffer_release) buffer key = {0};
    buffer_append_le32(&key, (uint32_t)f->spec_id);
    partition_append_key(&key, type, f->partition);
    if (type->is_opaque || hash_bytes(buffer_view(&key)) % s->share_count != s->share)
        return OK;
    if (s->file_count == max_candidates(s->rewriter)) {
        s->is_cut_short = true;
        return OK;
    }
    partition_files *partition = map_get(&s->by_key, buffer_view(&key));
    if (!partition) {
        partition = ARENA_NEW(&s->mem, partition_files);
        partition->spec = type->spec;
        map_put(&s->by_key, buffer_view(&key), partition);
        VEC_PUSH_IN(&s->mem, &s->partitions, partition);
    }
    VEC_PUSH(&partition->files, task_copy_slim(task, type, &s->mem));
    s->file_count++;
    return OK;
}

static status find_candidates(survey *s, scan_plan *plan, error *err) {
    while (!s->is_cut_short) {
        SCOPED(arena_release) arena mem = {0};
        scan_task task;
        bool found = false;
        TRY(job_check_cancelled(s->rewriter->job, err));
        TRY(scan_plan_next(plan, &mem, &task, &found, err));
        if (!found)
            break;
        if (tiers_consider(s->rewriter, &task))
            TRY(add_candidate(s, &task, &mem, err));
    }
    return OK;
}

static bool has_had_its_turn(job *j) {
    bool is_over = !j->is_thorough && j->did[DID_BYTES_REPLACED] >= TURN_BYTES;
    j->has_more |= is_over;
    return is_over;
}

static status compact_partition(rewriter *r, partition_files *partition, error *err) {
    scan_task_vec *files = &partition->files;
    TRY(tiers_choose(r, partition->spec, files, err));
    for (size_t first = 0; first < files->len && !has_had_its_turn(r->job);) {
        size_t end = first;
        int64_t bytes = 0;
        while (end < files->len && bytes < GROUP_TARGETS * r->job->settings.target_bytes)
            bytes = amount_add(bytes, files->items[end++].data.file.size_bytes);
        TRY(rewriter_replace(r, files->items + first, end - first, err));
        first = end;
    }
    return OK;
}

static status compact_share(rewriter *r, uint64_t share, uint64_t share_count, error *err) {
    job *j = r->job;
    SCOPED(scan_plan_close) scan_plan *plan = NULL;
    SCOPED(survey_release) survey s = {r, share, share_count};
    TRY(scan_plan_open(&j->table, j->table.metadata->current_snapshot, &plan, err));
    TRY(find_candidates(&s, plan, err));
    int64_t replaced_before = j->did[DID_FILES_REPLACED];
    VEC_EACH (partition, &s.partitions)
        TRY(compact_partition(r, *partition, err));
    TRY(rewriter_commit(r, err));
    j->has_more |= s.is_cut_short && !j->is_dry_run && j->did[DID_FILES_REPLACED] > replaced_before;
    return OK;
}

static status count_manifests(job *j, int64_t *manifest_count, uint64_t *file_count, error *err) {
    SCOPED(arena_release) arena mem = {0};
    manifest_file_vec manifests = {0};
    TRY(storage_list_manifests(&j->table, j->table.metadata->current_snapshot, &mem, &manifests,
                               err));
    *manifest_count = (int64_t)manifests.len;
    *file_count = 0;
    VEC_EACH (manifest, &manifests)
        for (entry_state state = ENTRY_EXISTING; state <= ENTRY_ADDED; state++)
            *file_count += (uint64_t)MIN(MAX(manifest->file_counts[state], 0), INT32_MAX);
    return OK;
}

// Each of Calve's own commits merges manifests, so only other writers leave many behind.
static status merge_manifests(rewriter *r, int64_t manifest_count, error *err) {
    job *j = r->job;
    const table_metadata *m = j->table.metadata;
    const char *writer = doc_text(snapshot_summary(m->current_snapshot, &j->mem), "engine-name");
    if (manifest_count < MANY_MANIFESTS || text_equal(writer, "calve") ||
        !metadata_property_bool(m, "commit.manifest-merge.enabled", true))
        return OK;
    TRY(rewriter_merge_manifests(r, err));
    j->did[DID_MANIFESTS_MERGED] += manifest_count;
    return OK;
}

static status choose_layout(const job *j, row_layout *out, error *err) {
    strategy wanted = j->settings.strategy;
    bool has_order = j->table.metadata->order->field_count > 0;
    if (!has_order && (wanted == STRATEGY_SORT || wanted == STRATEGY_Z_ORDER))
        return fail(err, ST_INVALID, "The strategy %s needs a sort order, and the table has none.",
                    strategy_names[wanted]);
    *out = LAYOUT_AS_IS;
    if (has_order && wanted != STRATEGY_BINPACK)
        *out = wanted == STRATEGY_Z_ORDER ? LAYOUT_Z_CURVE : LAYOUT_SORTED;
    return OK;
}

static status compact_snapshot(job *j, error *err) {
    if (!j->table.metadata->current_snapshot)
        return OK;
    SCOPED(rewriter_release) rewriter r = {j};
    TRY(choose_layout(j, &r.layout, err));
    TRY(rewriter_start(&r, err));
    int64_t manifest_count;
    uint64_t file_count;
    TRY(count_manifests(j, &manifest_count, &file_count, err));
    uint64_t share_count = (2 * file_count / max_candidates(&r)) + 1;
    if (partition_spec_is_empty(j->table.metadata->spec) && j->table.metadata->specs.len == 1)
        share_count = 1;
    for (uint64_t share = 0; share < share_count && !has_had_its_turn(j); share++)
        TRY(compact_share(&r, share, share_count, err));
    return j->did[DID_FILES_REPLACED] ? OK : merge_manifests(&r, manifest_count, err);
}

status compact(job *j, error *err) {
    TRY(compact_snapshot(j, err));
    while (j->has_more && j->is_thorough) {
        j->has_more = false;
        arena_release(&j->mem);
        TRY(job_load(j, err));
        TRY(compact_snapshot(j, err));
    }
    return OK;
}
