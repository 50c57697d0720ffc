#include "table/manifests.h"

#include "base/memory.h"
#include "base/random.h"
#include "table/storage.h"

#define USUAL_TARGET_BYTES ((int64_t)(8 * MIB))

enum { MERGE_FAN_IN = 8, TIER_COUNT = 4, NEVER_MERGED = -1 };

// Entries of one spec and one content, in as many manifests as the target size calls for.
typedef struct {
    const manifest_target *target;
    manifest_layout layout;
    manifest_writer *writer;
    manifest_file_vec written; // Oldest first.
} manifest_output;

static int64_t target_bytes(const table_metadata *m) {
    int64_t bytes = metadata_property_int(m, "commit.manifest.target-size-bytes", 0);
    return bytes > 0 ? MIN(bytes, USUAL_TARGET_BYTES) : USUAL_TARGET_BYTES;
}

static status output_init(manifest_output *o, const manifest_target *target, int32_t spec_id,
                          bool holds_deletes, error *err) {
    const table_metadata *m = target->table->metadata;
    *o = (manifest_output){
        .target = target,
        .layout = {m->format_version, target->schema, .holds_deletes = holds_deletes},
    };
    TRY(storage_partition_type(m, target->schema, spec_id, target->mem, &o->layout.partition, err));
    if (o->layout.partition->is_opaque)
        return fail(err, ST_UNSUPPORTED,
                    "partition spec %d has a transform or a column that Calve does not know",
                    spec_id);
    return OK;
}

static status output_store(manifest_output *o, error *err) {
    const manifest_target *target = o->target;
    manifest_file described;
    slice bytes = manifest_writer_finish(o->writer, target->mem, &described);
    described.path = arena_format(target->mem, "%s/%s-m0.avro",
                                  storage_metadata_folder(target->table->metadata, target->mem),
                                  uuid_random().text);
    described.added_snapshot_id = target->snapshot_id;
    described.sequence_number = NOT_GIVEN;
    TRY(storage_put(target->table, described.path, bytes, err));
    VEC_PUSH_IN(target->mem, &o->written, described);
    manifest_writer_close(&o->writer);
    return OK;
}

static status output_add(manifest_output *o, const manifest_entry *entry, error *err) {
    if (!o->writer)
        o->writer = manifest_writer_open(&o->layout);
    manifest_writer_add(o->writer, entry);
    if ((int64_t)manifest_writer_size_bytes(o->writer) < target_bytes(o->target->table->metadata))
        return OK;
    return output_store(o, err);
}

static status output_finish(manifest_output *o, manifest_file_vec *out, error *err) {
    if (o->writer)
        TRY(output_store(o, err));
    for (size_t i = o->written.len; i > 0; i--)
        VEC_PUSH_IN(o->target->mem, out, o->written.items[i - 1]);
    return OK;
}

static void output_release(manifest_output *o) {
    manifest_writer_close(&o->writer);
}

static status add_files_of_spec(const manifest_target *target, const data_file_vec *files,
                                int32_t spec_id, int64_t data_sequence_number,
                                manifest_file_vec *out, error *err) {
    SCOPED(output_release) manifest_output output = {0};
    TRY(output_init(&output, target, spec_id, false, err));
    manifest_entry entry = {
        .state = ENTRY_ADDED,
        .snapshot_id = target->snapshot_id,
        .data_sequence_number = data_sequence_number,
        .file_sequence_number = NOT_GIVEN,
    };
    VEC_EACH (added, files) {
        if (added->spec_id != spec_id)
            continue;
        INVARIANT(added->content == CONTENT_DATA);
        entry.file = *added;
        TRY(output_add(&output, &entry, err));
    }
    return output_finish(&output, out, err);
}

status manifests_add(const manifest_target *target, const data_file_vec *files,
                     int64_t data_sequence_number, manifest_file_vec *out, error *err) {
    SCOPED(map_release) map specs_done = {0};
    VEC_EACH (added, files)
        if (set_add(&specs_done, slice_of(&added->spec_id, sizeof added->spec_id)))
            TRY(add_files_of_spec(target, files, added->spec_id, data_sequence_number, out, err));
    return OK;
}

// The parent's manifests, on their way into the new snapshot.
typedef struct {
    const manifest_target *target;
    const removals *removed;
    tally *counts;
    manifest_file_vec parents;
    int *tiers; // One for each of them.
    bool *is_done;
} carrier;

typedef VEC(size_t) place_vec;

static int64_t live_count(const manifest_file *manifest) {
    return manifest->file_counts[ENTRY_ADDED] + manifest->file_counts[ENTRY_EXISTING];
}

// Under 8 files, under 64, and so on. A manifest too large to gain from merging has no tier.
static int tier_of(const manifest_target *target, const manifest_file *manifest) {
    const table_metadata *m = target->table->metadata;
    if (!metadata_property_bool(m, "commit.manifest-merge.enabled", true) ||
        !manifest_has_counts(manifest) || !live_count(manifest) ||
        manifest->size_bytes > target_bytes(m) / MERGE_FAN_IN)
        return NEVER_MERGED;
    int tier = 0;
    for (int64_t count = live_count(manifest); count >= MERGE_FAN_IN; count /= MERGE_FAN_IN)
        tier++;
    return tier < TIER_COUNT ? tier : NEVER_MERGED;
}

static bool is_writable(const manifest_target *target, int32_t spec_id) {
    const table_metadata *m = target->table->metadata;
    const partition_spec *spec = metadata_find_spec(m, spec_id);
    return spec && !partition_type_of(m, target->schema, spec, target->mem).is_opaque;
}

// The manifests to be written again together with the one at `first`; none if it can stay.
static void choose_group(const carrier *c, size_t first, place_vec *group) {
    const manifest_file *leader = &c->parents.items[first];
    group->len = 0;
    for (size_t i = first; i < c->parents.len && c->tiers[first] != NEVER_MERGED; i++) {
        const manifest_file *other = &c->parents.items[i];
        if (!c->is_done[i] && c->tiers[i] == c->tiers[first] && other->spec_id == leader->spec_id &&
            other->holds_deletes == leader->holds_deletes)
            VEC_PUSH(group, i);
    }
    if (group->len >= MERGE_FAN_IN && is_writable(c->target, leader->spec_id))
        return;
    group->len = 0;
    if (removals_touch(c->removed, leader) || !manifest_has_counts(leader))
        VEC_PUSH(group, first);
}

static status copy_entries(carrier *c, const manifest_file *from, manifest_output *to, error *err) {
    SCOPED(manifest_input_release) manifest_input input = {0};
    TRY(manifest_input_open(&input, c->target->table, from, err));
    for (;;) {
        SCOPED(arena_release) arena mem = {0};
        manifest_entry entry;
        bool found = false;
        TRY(manifest_input_next(&input, &mem, &entry, &found, err));
        if (!found)
            return OK;
        entry.state = ENTRY_EXISTING;
        if (removals_include(c->removed, &entry.file)) {
            entry.state = ENTRY_DELETED;
            entry.snapshot_id = c->target->snapshot_id;
            tally_removed(c->counts, to->layout.partition, &entry.file);
        }
        TRY(output_add(to, &entry, err));
    }
}

static status merge_group(carrier *c, const place_vec *group, manifest_file_vec *out, error *err) {
    const manifest_file *leader = &c->parents.items[group->items[0]];
    SCOPED(output_release) manifest_output output = {0};
    TRY(output_init(&output, c->target, leader->spec_id, leader->holds_deletes, err));
    for (size_t i = group->len; i > 0; i--) {
        size_t place = group->items[i - 1];
        c->is_done[place] = true;
        TRY(copy_entries(c, &c->parents.items[place], &output, err));
    }
    return output_finish(&output, out, err);
}

status manifests_carry_over(const manifest_target *target, const removals *removed, tally *counts,
                            manifest_file_vec *out, error *err) {
    carrier c = {.target = target, .removed = removed, .counts = counts};
    TRY(storage_list_manifests(target->table, target->table->metadata->current_snapshot,
                               target->mem, &c.parents, err));
    c.tiers = ARENA_ARRAY(target->mem, int, c.parents.len);
    c.is_done = ARENA_ARRAY(target->mem, bool, c.parents.len);
    for (size_t i = 0; i < c.parents.len; i++) {
        const manifest_file *parent = &c.parents.items[i];
        c.tiers[i] = tier_of(target, parent);
        // One with only deleted entries served its own snapshot, and has no more to say.
        c.is_done[i] = manifest_has_counts(parent) && !live_count(parent);
    }

    SCOPED(vec_release) place_vec group = {0};
    for (size_t i = 0; i < c.parents.len; i++) {
        if (c.is_done[i])
            continue;
        choose_group(&c, i, &group);
        if (group.len)
            TRY(merge_group(&c, &group, out, err));
        else
            VEC_PUSH_IN(target->mem, out, c.parents.items[i]);
    }
    return OK;
}
