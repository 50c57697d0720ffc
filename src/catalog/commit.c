// Commits: check, write the next metadata files, then swap every pointer in one transaction.
#include "base/digest.h"
#include "catalog/internal.h"
#include "format/iceberg/metadata_update.h"
#include "format/iceberg/view_metadata.h"

enum { SWAP_ATTEMPTS = 8 };

// One entry's part in one attempt.
typedef struct {
    entry_version base;
    entry_version next;
    cached_version *holder; // Of next's metadata.
    bool is_changed;
    bool is_written;
} step;

static status read_base(catalog_service *catalog, entry_version *base, arena *mem, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(catalog->meta, &txn, err));
    TRY(entry_reload(catalog, txn, &base->entry, mem, err));
    meta_end(&txn);
    return base->entry.state == ENTRY_LIVE ? catalog_load(catalog, base, mem, err) : OK;
}

static status apply_to_table(const entry_commit *commit, int64_t now_ms, step *s, error *err) {
    const catalog_entry *entry = &s->base.entry;
    update_base base = {s->base.table, entry->metadata_location, entry->location};
    TRY(requirements_check(s->base.table, commit->requirements, err));
    TRY(metadata_apply(base, commit->updates, now_ms, &s->holder->mem, &s->next.table, err));
    s->is_changed = s->next.table != s->base.table;
    return OK;
}

static status apply_to_view(const entry_commit *commit, int64_t now_ms, step *s, error *err) {
    TRY(view_apply(s->base.view, commit->requirements, commit->updates, now_ms, &s->holder->mem,
                   &s->next.view, err));
    s->is_changed = s->next.view != s->base.view;
    return OK;
}

static status prepare(catalog_service *catalog, table_writer_identity writer,
                      const entry_commit *commit, arena *mem, step *s, error *err) {
    *s = (step){.base.entry = commit->version.entry, .holder = cached_version_new(mem)};
    TRY(read_base(catalog, &s->base, mem, err));
    const catalog_entry *entry = &s->base.entry;
    TRY(entry_check_writer(entry, writer, err));
    s->next.entry = *entry;
    TRY((entry->is_view ? apply_to_view : apply_to_table)(commit, catalog_now_ms(catalog), s, err));
    // No requirement can say "no other refs", and removing a snapshot removes the refs to it.
    if (writer.is_maintenance && s->base.table && s->next.table->refs.len < s->base.table->refs.len)
        return fail(err, ST_CONFLICT, "%s.%s has gained a tag or a branch.", entry->namespace_name,
                    entry->name);

    const char *location = version_stated_location(&s->next);
    if (!text_equal(location, version_stated_location(&s->base)) &&
        !location_is_within(location, entry->location))
        return fail(err, ST_INVALID, "%s.%s cannot move to %s: its files must stay under %s.",
                    entry->namespace_name, entry->name, location, entry->location);
    return OK;
}

static status swap_one(catalog_service *catalog, meta_txn *txn, step *s, arena *mem, error *err) {
    catalog_entry *entry = &s->next.entry;
    if (entry->state == ENTRY_STAGED) {
        status activated = entry_activate(catalog, txn, entry, mem, err);
        if (activated.code == ST_EXISTS && error_is(err, "TableExists"))
            return fail(err, ST_CONFLICT, "Requirement failed: table already exists");
        return activated;
    }
    // An entry that does not change is compared too: its requirements guard the others.
    if (s->is_changed)
        entry->modified_ms = catalog_now_ms(catalog);
    int64_t changed;
    TRY(meta_change(txn,
                    SQL("UPDATE catalog_entries SET metadata_location = $3, modified_ms = $4 "
                        "WHERE id = $1 AND metadata_location = $2 AND " IS_LIVE,
                        entry->id, s->base.entry.metadata_location, entry->metadata_location,
                        entry->modified_ms),
                    &changed, err));
    if (changed == 0)
        return fail_as(err, ST_CONFLICT, "LostSwap", "%s.%s was changed during the commit.",
                       entry->namespace_name, entry->name);
    return OK;
}

static status write_and_swap(catalog_service *catalog, commit_guard guard, step *steps,
                             size_t count, arena *mem, error *err) {
    bool is_any_changed = false;
    for (step *s = steps; s < steps + count; s++) {
        if (!s->is_changed)
            continue;
        TRY(version_write(catalog, &s->next, mem, err));
        s->is_written = true;
        is_any_changed = true;
    }
    if (!is_any_changed)
        return OK;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(catalog->meta, &txn, err));
    if (guard.check)
        TRY(guard.check(guard.context, txn, err));
    for (size_t i = 0; i < count; i++)
        TRY(swap_one(catalog, txn, &steps[i], mem, err));
    return meta_commit(txn, err);
}

// Nothing refers to the file, so if it stays, maintenance removes it.
static void remove_file(catalog_service *catalog, const char *location, arena *mem) {
    object_name name;
    error err;
    if (failed(object_name_parse(location, mem, &name, &err)) ||
        failed(object_delete(catalog->objects, name, &err)))
        LOG_WARNING(&catalog->rt->log, "cannot remove %s: %s", location, err.text);
}

static bool is_logged(const table_metadata *table, const char *location) {
    VEC_EACH (entry, &table->metadata_log) {
        if (text_equal(entry->location, location))
            return true;
    }
    return false;
}

// The log may have been written by a user, so it is trusted only within the table's own warehouse.
static void remove_unlogged_files(catalog_service *catalog, const step *s, arena *mem) {
    const catalog_entry *entry = &s->next.entry;
    if (!s->base.table || !entry->warehouse ||
        !metadata_property_bool(s->next.table, "write.metadata.delete-after-commit.enabled", false))
        return;
    VEC_EACH (old, &s->base.table->metadata_log) {
        if (is_logged(s->next.table, old->location))
            continue;
        if (location_is_within(old->location, entry->location) &&
            text_ends_with(old->location, ".metadata.json"))
            remove_file(catalog, old->location, mem);
    }
}

static void conclude(catalog_service *catalog, const step *s, arena *mem) {
    if (!s->is_changed || !s->next.table)
        return;
    version_publish(catalog, &s->next, s->holder);
    remove_unlogged_files(catalog, s, mem);
    if (!s->base.table || s->base.table->schema->id != s->next.table->schema->id)
        warn_about_schema(catalog, &s->next);
}

static status attempt(catalog_service *catalog, table_writer_identity writer, entry_commit *commits,
                      size_t count, arena *mem, error *err) {
    step *steps = ARENA_ARRAY(mem, step, count);
    for (size_t i = 0; i < count; i++)
        TRY(prepare(catalog, writer, &commits[i], mem, &steps[i], err));
    status outcome = write_and_swap(catalog, writer.guard, steps, count, mem, err);
    for (size_t i = 0; i < count; i++) {
        if (succeeded(outcome)) {
            conclude(catalog, &steps[i], mem);
            commits[i].version = steps[i].next;
        } else if (outcome.code != ST_UNKNOWN_OUTCOME && steps[i].is_written) {
            remove_file(catalog, steps[i].next.entry.metadata_location, mem);
        }
    }
    return outcome;
}

static status check_distinct(const entry_commit *commits, size_t count, error *err) {
    SCOPED(map_release) map ids = {0};
    for (size_t i = 0; i < count; i++) {
        const catalog_entry *entry = &commits[i].version.entry;
        if (!set_add(&ids, slice_text(entry->id)))
            return fail(err, ST_INVALID, "%s.%s appears twice in the transaction.",
                        entry->namespace_name, entry->name);
    }
    return OK;
}

status catalog_commit(catalog_service *catalog, table_writer_identity writer, entry_commit *commits,
                      size_t count, arena *mem, error *err) {
    TRY(check_distinct(commits, count, err));
    bool is_needed[COMMIT_LOCK_COUNT] = {0};
    for (size_t i = 0; i < count; i++)
        is_needed[hash_bytes(slice_text(commits[i].version.entry.id)) % COMMIT_LOCK_COUNT] = true;
    for (size_t i = 0; i < COMMIT_LOCK_COUNT; i++) { // Always in this order, so none deadlocks.
        if (is_needed[i])
            mutex_lock(&catalog->commit_locks[i]);
    }

    status outcome;
    int attempts = 0;
    do
        outcome = attempt(catalog, writer, commits, count, mem, err);
    while (failed(outcome) && error_is(err, "LostSwap") && ++attempts < SWAP_ATTEMPTS);

    for (size_t i = 0; i < COMMIT_LOCK_COUNT; i++) {
        if (is_needed[i])
            mutex_unlock(&catalog->commit_locks[i]);
    }
    return outcome;
}
