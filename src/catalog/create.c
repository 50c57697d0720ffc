// The three ways in which an entry comes to be: created, staged and then committed, or registered.
#include "base/random.h"
#include "catalog/internal.h"
#include "format/iceberg/members.h"
#include "format/iceberg/metadata_update.h"
#include "format/iceberg/view_metadata.h"
#include "store/meta/tags.h"

// As on AWS: the first three groups of the id, then random characters up to the longest name.
enum { WAREHOUSE_ID_LENGTH = 18, WAREHOUSE_RANDOM_LENGTH = 34 };

static catalog_entry fresh_entry(const new_entry *wanted, arena *mem) {
    catalog_entry entry = {
        .id = arena_copy_text(mem, uuid_random().text),
        .bucket = *wanted->bucket,
        .namespace_name = wanted->namespace_name,
        .name = wanted->name,
        .is_view = wanted->is_view,
        .managed_by = wanted->writer.service,
        .manager = wanted->writer.service ? wanted->writer.manager : NULL,
    };
    char random[WAREHOUSE_RANDOM_LENGTH + 1];
    random_text(random, WAREHOUSE_RANDOM_LENGTH, "abcdefghijklmnopqrstuvwxyz0123456789");
    entry.arn = entry_arn(wanted->bucket, entry.id, mem);
    entry.warehouse =
        arena_format(mem, "%.*s-%s" WAREHOUSE_SUFFIX, WAREHOUSE_ID_LENGTH, entry.id, random);
    entry.location = arena_format(mem, "s3://%s", entry.warehouse);
    return entry;
}

static status define(catalog_service *catalog, const json_t *definition, arena *mem,
                     entry_version *version, error *err) {
    const char *location = version->entry.location;
    int64_t now_ms = catalog_now_ms(catalog);
    if (version->entry.is_view)
        return view_create(definition, location, now_ms, mem, &version->view, err);
    TRY_IN(metadata_create(definition, location, now_ms, mem, &version->table, err), err,
           "The specified metadata is not valid");
    return OK;
}

status catalog_stage(catalog_service *catalog, const new_entry *wanted, const json_t *definition,
                     arena *mem, entry_version *out, error *err) {
    *out = (entry_version){.entry = fresh_entry(wanted, mem)};
    if (definition)
        TRY(define(catalog, definition, mem, out, err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(catalog->meta, &txn, err));
    TRY(entry_insert(catalog, txn, &out->entry, mem, err));
    return meta_commit(txn, err);
}

static status make_live(catalog_service *catalog, const new_entry *wanted, entry_version *version,
                        arena *mem, error *err) {
    if (version->table || version->view)
        TRY(version_write(catalog, version, mem, err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(catalog->meta, &txn, err));
    TRY(entry_activate(catalog, txn, &version->entry, mem, err));
    TRY(tags_put(txn, version->entry.arn, wanted->tags, err));
    return meta_commit(txn, err);
}

// Purges an entry if it is still staged. Should this fail too, the entry expires.
static void abandon(catalog_service *catalog, const catalog_entry *entry) {
    int64_t changed;
    error ignored;
    status marked =
        meta_write(catalog->meta,
                   SQL("UPDATE catalog_entries SET state = $3 WHERE id = $1 AND state = $2",
                       entry->id, ENTRY_STAGED, ENTRY_PURGING),
                   &changed, &ignored);
    if (succeeded(marked) && changed > 0)
        purge_soon(catalog, entry->warehouse);
}

// Staging first records the warehouse, so a crash cannot leave a file that nothing knows of.
status catalog_create(catalog_service *catalog, const new_entry *wanted, const json_t *definition,
                      arena *mem, entry_version *out, error *err) {
    TRY(catalog_stage(catalog, wanted, definition, mem, out, err));
    status made = make_live(catalog, wanted, out, mem, err);
    if (succeeded(made))
        warn_about_schema(catalog, out);
    else
        abandon(catalog, &out->entry);
    return made;
}

static const char *requested_location(const json_t *updates) {
    const char *location = NULL;
    for (size_t i = 0; i < json_array_size(updates); i++) {
        const json_t *update = json_array_get(updates, i);
        if (text_equal(doc_text(update, "action"), "set-location"))
            location = doc_text(update, "location");
    }
    return location;
}

status catalog_find_staged(catalog_service *catalog, const new_entry *wanted, const json_t *updates,
                           arena *mem, catalog_entry *out, error *err) {
    status found = catalog_get_table(catalog, wanted->bucket, wanted->namespace_name, wanted->name,
                                     mem, out, err);
    if (found.code != ST_NOT_FOUND)
        return found;
    const char *location = requested_location(updates);
    if (!location) {
        entry_version staged;
        TRY(catalog_stage(catalog, wanted, NULL, mem, &staged, err));
        *out = staged.entry;
        return OK;
    }
    object_name name;
    found = object_name_parse(location, mem, &name, err);
    if (succeeded(found))
        found = catalog_find_warehouse(catalog, name.bucket, mem, out, err);
    if (failed(found) && found.code != ST_NOT_FOUND && found.code != ST_INVALID)
        return found;
    if (failed(found) || out->state != ENTRY_STAGED || out->is_view ||
        !text_equal(out->bucket.id, wanted->bucket->id) ||
        !text_equal(out->namespace_name, wanted->namespace_name) ||
        !text_equal(out->name, wanted->name))
        return fail(err, ST_INVALID,
                    "%s is not the location that a staged create of %s.%s was given. The catalog "
                    "chooses each table's location.",
                    location, wanted->namespace_name, wanted->name);
    return OK;
}

static status overlap(const char *location, error *err) {
    return fail(err, ST_INVALID,
                "%s overlaps the location of another table. Two tables that share files would "
                "delete each other's.",
                location);
}

static status check_no_overlap(meta_txn *txn, const char *location, error *err) {
    int64_t count;
    TRY(meta_query_int(txn,
                       SQL("SELECT count(*) FROM catalog_entries WHERE warehouse IS NULL AND ("
                           "substr($1 || '/', 1, length(location) + 1) = location || '/' OR "
                           "substr(location, 1, length($1) + 1) = $1 || '/')",
                           location),
                       &count, err));
    return count ? overlap(location, err) : OK;
}

static status adopt_warehouse(catalog_service *catalog, const new_entry *wanted,
                              const char *warehouse, arena *mem, catalog_entry *out, error *err) {
    status found = catalog_find_warehouse(catalog, warehouse, mem, out, err);
    TRY(found.code == ST_NOT_FOUND ? fail(err, ST_INVALID, "%s", err->text) : found);
    if (out->state != ENTRY_DROPPED)
        return overlap(out->location, err);
    if (!text_equal(out->bucket.id, wanted->bucket->id) || out->is_view != wanted->is_view)
        return fail(err, ST_INVALID, "%s can be registered only as it was: a %s of the bucket %s.",
                    out->location, out->is_view ? "view" : "table", out->bucket.name);
    out->namespace_name = wanted->namespace_name;
    out->name = wanted->name;
    return OK;
}

static status check_name_is_free(catalog_service *catalog, catalog_entry *entry, arena *mem,
                                 error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(catalog->meta, &txn, err));
    return entry_check_name(txn, entry, mem, err);
}

status location_of_metadata_file(const char *metadata_location, arena *mem, const char **out,
                                 error *err) {
    slice path = slice_text(metadata_location);
    while (path.len > 0 && !slice_ends_with(path, SLICE("/")))
        path.len--;
    slice folder = SLICE("/metadata/");
    *out = arena_text(mem,
                      slice_take(path, slice_ends_with(path, folder) ? path.len - folder.len : 0));
    if (!text_starts_with(*out, "s3://") || !location_is_within(metadata_location, "s3:/"))
        return fail(err, ST_INVALID, "%s is not of the form s3://BUCKET/.../metadata/FILE.",
                    metadata_location);
    return OK;
}

status catalog_inspect(catalog_service *catalog, entry_version *version, arena *mem, error *err) {
    const char *location = version->entry.location;
    const char *file_location = version->entry.metadata_location;
    status read = version_read(catalog, file_location, mem, version, err);
    TRY(read.code == ST_CORRUPT ? (status){ST_INVALID} : read);
    const char *stated = location_trim(version_stated_location(version), mem);
    if (!location_is_within(stated, location))
        return fail(err, ST_INVALID, "%s says that its files are in %s, which is outside %s.",
                    file_location, stated, location);
    return OK;
}

status catalog_register(catalog_service *catalog, const new_entry *wanted,
                        const char *metadata_location, arena *mem, entry_version *out, error *err) {
    *out = (entry_version){.entry = fresh_entry(wanted, mem)};
    catalog_entry *entry = &out->entry;
    object_name name;
    TRY(check_name_is_free(catalog, entry, mem, err));
    TRY(location_of_metadata_file(metadata_location, mem, &entry->location, err));
    TRY(object_name_parse(entry->location, mem, &name, err));
    entry->warehouse = NULL;
    if (text_ends_with(name.bucket, WAREHOUSE_SUFFIX))
        TRY(adopt_warehouse(catalog, wanted, name.bucket, mem, entry, err));
    entry->metadata_location = metadata_location;
    TRY(catalog_inspect(catalog, out, mem, err));

    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(catalog->meta, &txn, err));
    if (!entry->warehouse) {
        TRY(check_no_overlap(txn, entry->location, err));
        TRY(entry_insert(catalog, txn, entry, mem, err));
    }
    TRY(entry_activate(catalog, txn, entry, mem, err));
    return meta_commit(txn, err);
}
