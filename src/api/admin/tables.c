// Calve's own operations on a table: maintaining it now, restoring its files, rolling it back.
#include "api/admin/tables.h"

#include "api/s3tables/target.h"
#include "base/arn.h"
#include "maintenance/maintenance.h"

status admin_locate_table(api_call *call, error *err) {
    TRY(target_bucket(call,
                      arn_format(call->mem, "s3tables", call->region, call->account, "bucket/%s",
                                 doc_text(call->path, "bucket")),
                      err));
    return target_entry(call, doc_text(call->path, "namespace"), doc_text(call->path, "name"),
                        false, err);
}

static status get_maintenance(api_call *call, error *err) {
    return maintenance_describe(call->services->maintenance, &target_of(call)->entry, call->output,
                                err);
}

static void answer(void *call, status result, const error *err) {
    api_finish(call, result, err);
}

static status submit(api_call *call, maintenance_request request) {
    request.table = &target_of(call)->entry;
    request.is_dry_run = doc_bool(call->input, "dryRun", false);
    request.report = call->output;
    request.done = answer;
    request.context = call;
    api_detach(call);
    maintenance_submit(call->services->maintenance, &request);
    return OK;
}

static const shape dry_run_input[] = {{"dryRun", SHAPE_BOOL}, {0}};

static status maintain_table(api_call *call, error *err) {
    (void)err;
    return submit(call, (maintenance_request){REQUEST_MAINTAIN});
}

static status restore_table_files(api_call *call, error *err) {
    (void)err;
    return submit(call, (maintenance_request){REQUEST_RESTORE});
}

// A snapshot's id travels as text, because JavaScript would round the number.
static const shape rollback_input[] = {
    {"snapshotId", SHAPE_STRING, .required = true},
    {"records", SHAPE_STRING, .choices = TEXTS("redeliver", "discard")},
    {"dryRun", SHAPE_BOOL, .unsupported = "A rollback has no dry run."},
    {0},
};

static status roll_back_table(api_call *call, error *err) {
    maintenance_request request = {REQUEST_ROLLBACK};
    const char *id = doc_text(call->input, "snapshotId");
    if (!slice_to_i64(slice_text(id), &request.snapshot_id))
        return fail(err, ST_INVALID, "'%.100s' is not a snapshot's id, which is a number.", id);
    const char *records = doc_text(call->input, "records");
    if (records)
        request.undone = text_equal(records, "redeliver") ? UNDONE_REDELIVER : UNDONE_DISCARD;
    return submit(call, request);
}

const api_operation admin_table_operations[] = {
    {"GetTableMaintenance", "s3tables:GetTableMaintenanceJobStatus", "GET",
     ADMIN_TABLE_ROUTE "/maintenance", .locate = admin_locate_table, .run = get_maintenance},
    {"MaintainTable", "calve:MaintainTable", "POST", ADMIN_TABLE_ROUTE "/maintenance",
     .input = dry_run_input, .locate = admin_locate_table, .run = maintain_table},
    {"RestoreTableFiles", "calve:RestoreTableFiles", "POST", ADMIN_TABLE_ROUTE "/restore",
     .input = dry_run_input, .locate = admin_locate_table, .run = restore_table_files},
    {"RollBackTable", "calve:RollBackTable", "POST", ADMIN_TABLE_ROUTE "/rollback",
     .input = rollback_input, .locate = admin_locate_table, .run = roll_back_table},
    {0},
};
