// Metadata files: reading them, through the cache, and writing the next.
#include "base/compress.h"
#include "base/random.h"
#include "base/stored_document.h"
#include "catalog/internal.h"
#include "format/iceberg/view_metadata.h"

#include <inttypes.h>

#define PARSE_WAIT_MS (20 * SECOND_MS)

static status explain_missing(status result, const char *location, error *err) {
    if (result.code != ST_NOT_FOUND)
        return result;
    return fail_as(err, ST_CORRUPT, "NoSuchMetadataFile", "The metadata file %s does not exist.",
                   location);
}

// Whatever is held already is given back first, since two that wait for more could deadlock.
static status reserve(catalog_service *catalog, size_t bytes, const char *location,
                      reservation *held, error *err) {
    reservation_release(held);
    if (!budget_reserve(&catalog->parse_memory, bytes, PARSE_WAIT_MS, held))
        return fail(err, ST_THROTTLED, "There is no memory free to read %s; try again.", location);
    return OK;
}

static size_t parsing_bytes(slice stored) {
    if (codec_sniff(stored) != CODEC_NONE)
        return METADATA_MAX_BYTES + STORED_TREE_MAX_BYTES;
    return (2 * stored.len) + MIN(doc_tree_bytes(stored), STORED_TREE_MAX_BYTES);
}

status version_read(catalog_service *catalog, const char *location, arena *mem,
                    entry_version *version, error *err) {
    object_name name;
    SCOPED(object_reader_close) object_reader *reader = NULL;
    TRY(object_name_parse(location, mem, &name, err));
    TRY(explain_missing(object_open(catalog->objects, name, &reader, err), location, err));
    uint64_t size_bytes = reader->source.size_bytes;
    if (size_bytes > METADATA_MAX_BYTES)
        return fail(err, ST_LIMIT, "%s is longer than a metadata file may be, %d bytes.", location,
                    METADATA_MAX_BYTES);

    SCOPED(reservation_release) reservation held = {0};
    TRY(reserve(catalog, size_bytes, location, &held, err));
    SCOPED(buffer_release) buffer text = {0};
    TRY(source_read(&reader->source, 0, size_bytes, &text, err));
    TRY(reserve(catalog, parsing_bytes(buffer_view(&text)), location, &held, err));
    if (version->entry.is_view)
        return view_parse(buffer_view(&text), location, mem, &version->view, err);
    return metadata_parse(buffer_view(&text), location, mem, &version->table, err);
}

static status find_etag(catalog_service *catalog, const char *location, arena *mem,
                        const char **etag, error *err) {
    object_name name;
    object_info info;
    TRY(object_name_parse(location, mem, &name, err));
    TRY(explain_missing(object_head(catalog->objects, name, mem, &info, err), location, err));
    *etag = info.etag;
    return OK;
}

static status load_current(catalog_service *catalog, entry_version *version, arena *mem,
                           error *err) {
    const catalog_entry *entry = &version->entry;
    const char *location = entry->metadata_location;
    if (!location)
        return fail(err, ST_INVALID,
                    "%s.%s has no metadata yet. Write a metadata file under %s and call "
                    "UpdateTableMetadataLocation.",
                    entry->namespace_name, entry->name, entry->location);
    if (entry->is_view)
        return version_read(catalog, location, mem, version, err);

    const char *etag;
    TRY(find_etag(catalog, location, mem, &etag, err));
    version->table = version_cache_get(&catalog->cache, entry->id, location, etag, mem);
    if (version->table)
        return OK;
    cached_version *holder = cached_version_new(mem);
    TRY(version_read(catalog, location, &holder->mem, version, err));
    holder->table = version->table;
    version_cache_put(&catalog->cache, entry->id, location, etag, holder);
    return OK;
}

// A file that has gone may have been replaced and removed since the entry was read.
status catalog_load(catalog_service *catalog, entry_version *version, arena *mem, error *err) {
    for (;;) {
        status loaded = load_current(catalog, version, mem, err);
        if (succeeded(loaded) || !error_is(err, "NoSuchMetadataFile"))
            return loaded;
        const char *missing = version->entry.metadata_location;
        SCOPED(meta_end) meta_txn *txn = NULL;
        TRY(meta_begin_read(catalog->meta, &txn, err));
        TRY(entry_reload(catalog, txn, &version->entry, mem, err));
        if (text_equal(missing, version->entry.metadata_location))
            return explain_missing((status){ST_NOT_FOUND}, missing, err);
    }
}

// Files are named NUMBER-UUID.metadata.json, and each commit adds one to the number.
static uint64_t next_file_number(const char *previous_location) {
    const char *last_slash = previous_location ? strrchr(previous_location, '/') : NULL;
    slice file_name = slice_text(last_slash ? last_slash + 1 : NULL);
    uint64_t number;
    return slice_to_u64(slice_cut(&file_name, '-'), &number) ? number + 1 : 0;
}

status version_write(catalog_service *catalog, entry_version *version, arena *mem, error *err) {
    catalog_entry *entry = &version->entry;
    SCOPED(buffer_release) buffer text = {0};
    if (entry->is_view)
        doc_write(&text, version->view);
    else
        metadata_write(&text, version->table);
    TRY(metadata_check_size(version->table, buffer_view(&text), err));

    const char *location =
        arena_format(mem, "%s/metadata/%05" PRIu64 "-%s.metadata.json", entry->location,
                     next_file_number(entry->metadata_location), uuid_random().text);
    object_name name;
    TRY(object_name_parse(location, mem, &name, err));
    object_options options = {.skip_md5 = true, .is_new_key = true};
    status written = object_put(catalog->objects, name, &options, buffer_view(&text), err);
    // Whatever became of the file, nothing points at it.
    TRY(written.code == ST_UNKNOWN_OUTCOME ? (status){ST_IO} : written);
    entry->metadata_location = location;
    return OK;
}

void version_publish(catalog_service *catalog, const entry_version *version,
                     cached_version *holder) {
    SCOPED(arena_release) arena mem = {0};
    const catalog_entry *entry = &version->entry;
    const char *etag;
    error ignored; // The next load reads the file, and reports what is wrong.
    if (!version->table ||
        failed(find_etag(catalog, entry->metadata_location, &mem, &etag, &ignored)))
        return;
    holder->table = version->table;
    version_cache_put(&catalog->cache, entry->id, entry->metadata_location, etag, holder);
}

const char *version_stated_location(const entry_version *version) {
    return version->table ? version->table->location : doc_text(version->view, "location");
}

void warn_about_schema(const catalog_service *catalog, const entry_version *version) {
    SCOPED(arena_release) arena mem = {0};
    const char *warning = version->table ? schema_warning(version->table->schema, &mem) : NULL;
    if (warning)
        LOG_WARNING(&catalog->rt->log, "table %s.%s.%s: %s", version->entry.bucket.name,
                    version->entry.namespace_name, version->entry.name, warning);
}
