#include "catalog/audit.h"

#include "catalog/internal.h"

static status read_metadata(loaded_table *table, arena *mem, error *err) {
    object_name name;
    SCOPED(buffer_release) buffer text = {0};
    TRY(object_name_parse(table->metadata_location, mem, &name, err));
    TRY(object_get(table->objects, name, METADATA_MAX_BYTES, &text, err));
    return metadata_parse(buffer_view(&text), table->metadata_location, mem, &table->metadata, err);
}

// Puts the table's name before each of its problems.
typedef struct {
    const meta_row *row;
    findings *found;
} table_findings;

static void report_for_table(void *context, const char *problem) {
    const table_findings *of = context;
    error named;
    status damage = fail(&named, ST_CORRUPT, "table %s.%s.%s: %s", row_text(of->row, 0),
                         row_text(of->row, 1), row_text(of->row, 2), problem);
    findings_note(of->found, damage, &named);
}

status catalog_audit(meta_store *meta, object_store *objects,
                     void (*check)(const loaded_table *table, findings *found), findings *found,
                     uint64_t *table_count, error *err) {
    SCOPED(arena_release) arena listing = {0};
    meta_rows rows;
    TRY(meta_read(meta,
                  SQL("SELECT b.name, e.namespace_name, e.name, e.metadata_location"
                      " FROM catalog_entries e JOIN table_buckets b ON b.id = e.bucket_id"
                      " WHERE e." IS_LIVE " AND e.is_view = 0 AND e.metadata_location IS NOT NULL"
                      " ORDER BY 1, 2, 3"),
                  &listing, &rows, err));
    VEC_EACH (row, &rows) {
        SCOPED(arena_release) arena mem = {0};
        findings own = {report_for_table, &(table_findings){row, found}};
        loaded_table table = {.metadata_location = row_text(row, 3), .objects = objects};
        if (findings_note(&own, read_metadata(&table, &mem, err), err))
            check(&table, &own);
    }
    *table_count = rows.len;
    return OK;
}
