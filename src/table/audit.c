#include "table/audit.h"

#include "base/map.h"
#include "format/parquet/reader.h"
#include "table/storage.h"

#include <inttypes.h>

static status read_every_page(const byte_source *source, const data_file *f, error *err) {
    SCOPED(parquet_reader_close) parquet_reader *reader = NULL;
    TRY(parquet_reader_open(*source, &(parquet_read_options){0}, &reader, err));
    int64_t row_count = 0;
    for (;;) {
        batch *rows;
        TRY(parquet_reader_next(reader, &rows, err));
        if (!rows)
            break;
        row_count += (int64_t)rows->row_count;
    }
    if (row_count != f->record_count)
        return fail(err, ST_CORRUPT, "%s has %" PRId64 " rows where its manifest says %" PRId64,
                    f->path, row_count, f->record_count);
    return OK;
}

static status check_file(const loaded_table *table, const data_file *f, error *err) {
    SCOPED(object_reader_close) object_reader *object = NULL;
    TRY(storage_open(table, f->path, &object, err));
    if (object->source.size_bytes != (uint64_t)f->size_bytes)
        return fail(err, ST_CORRUPT, "%s has %" PRIu64 " bytes where its manifest says %" PRId64,
                    f->path, object->source.size_bytes, f->size_bytes);
    if (!data_file_has_format(f, "PARQUET"))
        return OK;
    // A file that is beyond Calve's reader is not thereby damaged.
    status read = read_every_page(&object->source, f, err);
    return read.code == ST_UNSUPPORTED || read.code == ST_LIMIT ? OK : read;
}

static status check_manifest(const loaded_table *table, const manifest_file *listed, map *seen,
                             findings *found, error *err) {
    SCOPED(manifest_input_release) manifest_input in = {0};
    TRY(manifest_input_open(&in, table, listed, err));
    for (;;) {
        SCOPED(arena_release) arena mem = {0};
        manifest_entry entry;
        bool has_entry;
        TRY(manifest_input_next(&in, &mem, &entry, &has_entry, err));
        if (!has_entry)
            return OK;
        if (set_add(seen, slice_text(entry.file.path)))
            findings_note(found, check_file(table, &entry.file, err), err);
    }
}

void table_audit(const loaded_table *table, findings *found) {
    SCOPED(map_release) map seen = {0};
    error err;
    VEC_EACH (each, &table->metadata->snapshots) {
        SCOPED(arena_release) arena mem = {0};
        manifest_file_vec manifests = {0};
        if (!findings_note(found, storage_list_manifests(table, each, &mem, &manifests, &err),
                           &err))
            continue;
        VEC_EACH (listed, &manifests) {
            if (set_add(&seen, slice_text(listed->path)))
                findings_note(found, check_manifest(table, listed, &seen, found, &err), &err);
        }
    }
}
