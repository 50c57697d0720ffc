// An Avro file, read as a manifest list and as a manifest.
#include "fuzz.h"

#include "format/iceberg/manifest.h"
#include "format/iceberg/metadata_update.h"

static const char table_request[] =
    "{\"schema\":{\"type\":\"struct\",\"fields\":["
    "{\"id\":1,\"name\":\"s\",\"required\":false,\"type\":\"string\"},"
    "{\"id\":2,\"name\":\"ts\",\"required\":false,\"type\":\"timestamptz\"},"
    "{\"id\":3,\"name\":\"dec\",\"required\":false,\"type\":\"decimal(9,2)\"}]},"
    "\"partition-spec\":{\"fields\":["
    "{\"source-id\":1,\"name\":\"s\",\"transform\":\"identity\"},"
    "{\"source-id\":2,\"name\":\"hour\",\"transform\":\"hour\"},"
    "{\"source-id\":3,\"name\":\"dec\",\"transform\":\"identity\"}]}}";

static partition_type table_partition(arena *mem) {
    error err;
    json_t *request;
    const table_metadata *m;
    INVARIANT(succeeded(doc_parse(slice_text(table_request), mem, &request, &err)));
    INVARIANT(succeeded(metadata_create(request, "s3://bucket/table", 0, mem, &m, &err)));
    return partition_type_of(m, m->schema, m->spec, mem);
}

status fuzz_one(slice input, arena *mem, error *err) {
    manifest_file_vec manifests = {0};
    if (succeeded(manifest_list_decode(input, mem, &manifests, err)) && manifests.len)
        return OK;

    partition_type partition = table_partition(mem);
    manifest_file listed = manifest_file_blank();
    listed.first_row_id = 0;
    SCOPED(manifest_reader_release) manifest_reader reader = {0};
    TRY(manifest_reader_open(&reader, input, &listed, &partition, err));
    for (bool found = true; found;) {
        SCOPED(arena_release) arena entry_mem = {0};
        manifest_entry entry;
        TRY(manifest_reader_next(&reader, &entry_mem, &entry, &found, err));
    }
    return OK;
}
