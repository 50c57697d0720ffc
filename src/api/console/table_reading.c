#include "api/console/table_reading.h"

#include "api/core/body_memory.h"
#include "api/s3tables/target.h"
#include "base/memory.h"
#include "bucket/buckets.h"
#include "catalog/local_client.h"

#define READING_MEMORY_BYTES (32 * MIB)

// A table that was registered from a general purpose bucket leaves its files under S3's rights.
static status authorize_files(api_call *call, const catalog_entry *entry, error *err) {
    if (entry->warehouse)
        return OK;
    object_name folder;
    TRY(object_name_parse(arena_format(call->mem, "%s/", entry->location), call->mem, &folder,
                          err));
    access_resource objects = {bucket_arn(call->mem, folder.bucket, folder.key),
                               bucket_arn(call->mem, folder.bucket, NULL), .is_prefix = true};
    return api_authorize(call, "s3:GetObject", &objects, err);
}

status table_reading_open(api_call *call, table_reading *r, error *err) {
    const table_target *target = target_of(call);
    TRY(authorize_files(call, &target->entry, err));
    TRY(api_reserve_memory(call, READING_MEMORY_BYTES, &r->memory, err));
    r->catalog =
        local_client_open(call->services->catalog, &target->bucket, (table_writer_identity){0});
    table_name name = {target->entry.namespace_name, target->entry.name};
    TRY(client_load_table(r->catalog, name, &r->mem, &r->table, err));
    // The caller's right is to the table that had this name a moment ago.
    const char *folder = arena_format(&r->mem, "%s/", target->entry.location);
    if (!text_starts_with(r->table.metadata_location, folder))
        return fail(err, ST_CONFLICT, "The name %s.%s now belongs to another table.",
                    name.namespace_name, name.name);
    return scan_plan_open(&r->table, r->table.metadata->current_snapshot, &r->plan, err);
}

void table_reading_release(table_reading *r) {
    scan_plan_close(&r->plan);
    arena_release(&r->mem);
    catalog_client_close(&r->catalog);
    reservation_release(&r->memory);
}
