// A table's metadata file, a NUL, and a commit to it. What Calve would store must read back.
#include "fuzz.h"

#include "format/iceberg/metadata_update.h"
#include "format/iceberg/partition.h"

#define NOW_MS INT64_C(1800000000000)

static void check_reads_back(const table_metadata *m, arena *mem) {
    SCOPED(buffer_release) buffer text = {0};
    metadata_write(&text, m);
    error err;
    const table_metadata *again;
    INVARIANT(succeeded(metadata_parse(buffer_view(&text), "written", mem, &again, &err)));
    INVARIANT(again->snapshots.len == m->snapshots.len);
    VEC_EACH (spec, &again->specs)
        partition_type_of(again, again->schema, spec, mem);
}

status fuzz_one(slice input, arena *mem, error *err) {
    const table_metadata *m;
    TRY(metadata_parse(slice_cut(&input, '\0'), "input", mem, &m, err));
    check_reads_back(m, mem);

    json_t *commit;
    json_t *updates;
    TRY(doc_parse(input, mem, &commit, err));
    TRY(doc_need_array(commit, "updates", &updates, err));
    TRY(requirements_check(m, doc_get(commit, "requirements"), err));
    update_base base = {m, "s3://bucket/table/metadata/1.metadata.json"};
    TRY(metadata_apply(base, updates, NOW_MS, mem, &m, err));
    check_reads_back(m, mem);
    return OK;
}
