// Widens the columns of a table that a channel manages, which no client may commit to.
#include "table/widen.h"

#include "api/admin/tables.h"
#include "api/s3tables/target.h"
#include "base/memory.h"
#include "catalog/local_client.h"

#define WIDEN_MEMORY_BYTES (32 * MIB)

static const shape widen_input[] = {
    {"columns", SHAPE_LIST, .required = true, .min = 1, .max = SCHEMA_MAX_LEAVES,
     .item = &(const shape){.type = SHAPE_STRING, .min = 1}},
    {0},
};

static status widen_in(api_call *call, const table_target *target, catalog_client *client,
                       error *err) {
    SCOPED(arena_release) arena mem = {0};
    widening job = {
        .rt = call->services->rt,
        .catalog = client,
        .name = {target->entry.namespace_name, target->entry.name},
        .removes_unused_files = true,
        .memory_bytes = WIDEN_MEMORY_BYTES / 2,
    };
    const json_t *columns = doc_get(call->input, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++)
        VEC_PUSH_IN(&mem, &job.paths, json_string_value(json_array_get(columns, i)));
    loaded_table table;
    TRY(client_load_table(client, job.name, &mem, &table, err));
    return table_widen(&job, &table, &mem, &table, err);
}

static status widen(api_call *call, error *err) {
    catalog_service *catalog = call->services->catalog;
    const table_target *target = target_of(call);
    SCOPED(reservation_release) reservation memory = {0};
    if (!budget_reserve(&call->services->rt->maintenance_memory, WIDEN_MEMORY_BYTES, 10 * SECOND_MS,
                        &memory))
        return fail(err, ST_THROTTLED, "Maintenance is using the memory that widening needs.");
    SCOPED(catalog_client_close)
    catalog_client *client = local_client_open(catalog, &target->bucket,
                                               (table_writer_identity){.is_maintenance = true});
    return widen_in(call, target, client, err);
}

const api_operation widen_operations[] = {
    {"WidenColumns", "calve:WidenColumns", "POST", ADMIN_TABLE_ROUTE "/widen", .input = widen_input,
     .locate = admin_locate_table, .run = widen},
    {0},
};
