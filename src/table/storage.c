#include "table/storage.h"

#include "base/memory.h"

#define MAX_MANIFEST_BYTES (128 * MIB)

status storage_check_writable(const table_metadata *m, error *err) {
    if (m->format_version < 2)
        return fail(err, ST_UNSUPPORTED,
                    "the table has format version 1, which Calve only reads; set its "
                    "'format-version' property to 2");
    if (metadata_property(m, "encryption.key-id"))
        return fail(err, ST_UNSUPPORTED, "the table is encrypted, which Calve does not support");
    return OK;
}

// A property cannot send Calve's writes to somewhere that the table does not own.
static const char *folder(const table_metadata *m, const char *property, const char *usual,
                          arena *mem) {
    slice chosen = slice_text(metadata_property(m, property));
    while (slice_ends_with(chosen, SLICE("/")))
        chosen.len--;
    if (slice_starts_with(chosen, slice_text(arena_format(mem, "%s/", m->location))))
        return arena_text(mem, chosen);
    return arena_format(mem, "%s/%s", m->location, usual);
}

const char *storage_data_folder(const table_metadata *m, arena *mem) {
    return folder(m, "write.data.path", "data", mem);
}

const char *storage_metadata_folder(const table_metadata *m, arena *mem) {
    return folder(m, "write.metadata.path", "metadata", mem);
}

status storage_create(const loaded_table *table, const char *location, object_writer **out,
                      error *err) {
    SCOPED(arena_release) arena mem = {0};
    object_name name;
    TRY(object_name_parse(location, &mem, &name, err));
    TRY_IN(object_create(table->objects, name,
                         &(object_options){.skip_md5 = true, .is_new_key = true}, out, err),
           err, "%s", location);
    return OK;
}

status storage_put(const loaded_table *table, const char *location, slice contents, error *err) {
    SCOPED(object_writer_close) object_writer *writer = NULL;
    TRY(storage_create(table, location, &writer, err));
    TRY_IN(sink_write(&writer->sink, contents, err), err, "%s", location);
    TRY_IN(object_commit(writer, err), err, "%s", location);
    return OK;
}

status storage_open(const loaded_table *table, const char *location, object_reader **out,
                    error *err) {
    SCOPED(arena_release) arena mem = {0};
    object_name name;
    TRY(object_name_parse(location, &mem, &name, err));
    TRY_IN(object_open(table->objects, name, out, err), err, "%s", location);
    return OK;
}

static status read_whole(const loaded_table *table, const char *location, buffer *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    object_name name;
    TRY(object_name_parse(location, &mem, &name, err));
    return object_get(table->objects, name, MAX_MANIFEST_BYTES, out, err);
}

status storage_partition_type(const table_metadata *m, const schema *current, int32_t spec_id,
                              arena *mem, const partition_type **out, error *err) {
    const partition_spec *spec = metadata_find_spec(m, spec_id);
    if (!spec)
        return fail(err, ST_CORRUPT, "the table has no partition spec %d", spec_id);
    partition_type *type = ARENA_NEW(mem, partition_type);
    *type = partition_type_of(m, current, spec, mem);
    *out = type;
    return OK;
}

// Only the manifest itself says which spec it has.
static status describe_manifest(const loaded_table *table, manifest_file *manifest, error *err) {
    SCOPED(buffer_release) buffer bytes = {0};
    SCOPED(avro_reader_release) avro_reader reader = {0};
    TRY(read_whole(table, manifest->path, &bytes, err));
    TRY(avro_reader_open(&reader, buffer_view(&bytes), err));
    slice text = avro_reader_attribute(&reader, "partition-spec-id");
    uint64_t spec_id = 0;
    if (text.len && (!slice_to_u64(text, &spec_id) || spec_id > INT32_MAX))
        return fail(err, ST_CORRUPT, "its partition spec id is not a number");
    manifest->spec_id = (int32_t)spec_id;
    manifest->size_bytes = (int64_t)bytes.len;
    return OK;
}

// The oldest V1 snapshots name their manifests themselves.
static status list_inline_manifests(const loaded_table *table, const snapshot *of, arena *mem,
                                    manifest_file_vec *out, error *err) {
    json_t *document = NULL;
    json_t *paths = NULL;
    TRY(doc_parse(of->json, mem, &document, err));
    TRY_IN(doc_need_array(document, "manifests", &paths, err), err, "%s", table->metadata_location);
    for (size_t i = 0; i < json_array_size(paths); i++) {
        manifest_file manifest = manifest_file_blank();
        manifest.path = json_string_value(json_array_get(paths, i));
        manifest.added_snapshot_id = of->id;
        if (!manifest.path)
            return fail(err, ST_CORRUPT, "%s: a manifest's path is not a string",
                        table->metadata_location);
        TRY_IN(describe_manifest(table, &manifest, err), err, "manifest %s", manifest.path);
        VEC_PUSH_IN(mem, out, manifest);
    }
    return OK;
}

// A list that was cut after its header is still valid Avro. A commit on top of it would lose the
// table.
static status check_not_emptied(const snapshot *of, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *total = doc_text_or(snapshot_summary(of, &mem), "total-data-files", "0");
    if (!text_equal(total, "0"))
        return fail(err, ST_CORRUPT, "it is empty, though its snapshot has %s data files", total);
    return OK;
}

status storage_list_manifests(const loaded_table *table, const snapshot *of, arena *mem,
                              manifest_file_vec *out, error *err) {
    if (!of)
        return OK;
    if (!of->manifest_list)
        return list_inline_manifests(table, of, mem, out, err);
    SCOPED(buffer_release) buffer bytes = {0};
    status result = read_whole(table, of->manifest_list, &bytes, err);
    if (succeeded(result))
        result = manifest_list_decode(buffer_view(&bytes), mem, out, err);
    if (succeeded(result) && !out->len)
        result = check_not_emptied(of, err);
    TRY_IN(result, err, "manifest list %s", of->manifest_list);
    return OK;
}

static status open_manifest(manifest_input *in, const loaded_table *table, error *err) {
    if (in->listed->key_metadata.len)
        return fail(err, ST_UNSUPPORTED, "it is encrypted, which Calve does not support");
    TRY(storage_partition_type(table->metadata, NULL, in->listed->spec_id, &in->mem, &in->partition,
                               err));
    TRY(read_whole(table, in->listed->path, &in->bytes, err));
    return manifest_reader_open(&in->reader, buffer_view(&in->bytes), in->listed, in->partition,
                                err);
}

status manifest_input_open(manifest_input *in, const loaded_table *table,
                           const manifest_file *listed, error *err) {
    *in = (manifest_input){.listed = listed};
    TRY_IN(open_manifest(in, table, err), err, "manifest %s", listed->path);
    return OK;
}

status manifest_input_next(manifest_input *in, arena *mem, manifest_entry *out, bool *found,
                           error *err) {
    do {
        TRY_IN(manifest_reader_next(&in->reader, mem, out, found, err), err, "manifest %s",
               in->listed->path);
    } while (*found && out->state == ENTRY_DELETED);
    return OK;
}

void manifest_input_release(manifest_input *in) {
    manifest_reader_release(&in->reader);
    buffer_release(&in->bytes);
    arena_release(&in->mem);
    *in = (manifest_input){0};
}
