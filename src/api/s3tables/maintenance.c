// The configuration and the status of maintenance jobs, record expiration among them.
#include "maintenance/maintenance.h"

#include "api/s3tables/operations.h"
#include "maintenance/job.h"

#define STATUS_MEMBER {"status", SHAPE_STRING, .choices = TEXTS("enabled", "disabled")}
#define STRUCT_OF(...)                                                                             \
    SHAPE_STRUCT, .members = (const shape[]) {                                                     \
        __VA_ARGS__, {0}                                                                           \
    }

static const shape compaction_members[] = {
    {"targetFileSizeMB", SHAPE_INT, .min = 1},
    {"strategy", SHAPE_STRING, .choices = strategy_names},
    {0},
};

static const shape snapshot_members[] = {
    {"minSnapshotsToKeep", SHAPE_INT, .min = 1},
    {"maxSnapshotAgeHours", SHAPE_INT, .min = 1},
    {0},
};

static const shape removal_members[] = {
    {"unreferencedDays", SHAPE_INT, .min = 1},
    {"nonCurrentDays", SHAPE_INT, .min = 1},
    {0},
};

static const shape expiration_members[] = {{"days", SHAPE_INT, .min = 1}, {0}};

static const shape *const members_of[JOB_COUNT] = {
    [JOB_RECORD_EXPIRY] = expiration_members,
    [JOB_COMPACTION] = compaction_members,
    [JOB_SNAPSHOT_EXPIRY] = snapshot_members,
    [JOB_FILE_REMOVAL] = removal_members,
};

static const shape table_settings[] = {
    {"icebergCompaction", SHAPE_STRUCT, .members = compaction_members},
    {"icebergSnapshotManagement", SHAPE_STRUCT, .members = snapshot_members},
    {0},
};

static const shape bucket_settings[] = {
    {"icebergUnreferencedFileRemoval", SHAPE_STRUCT, .members = removal_members},
    {0},
};

#define VALUE_WITH(settings)                                                                       \
    {"value", STRUCT_OF(STATUS_MEMBER, {"settings", SHAPE_STRUCT, .members = (settings)}),         \
     .required = true}

static const shape put_table_input[] = {
    {"type", SHAPE_STRING, .choices = TEXTS("icebergCompaction", "icebergSnapshotManagement")},
    VALUE_WITH(table_settings),
    {0},
};

static const shape put_bucket_input[] = {
    {"type", SHAPE_STRING, .choices = TEXTS("icebergUnreferencedFileRemoval")},
    VALUE_WITH(bucket_settings),
    {0},
};

static const shape put_expiration_input[] = {VALUE_WITH(expiration_members), {0}};

// Numbers past 2^31 - 1 are cut down to that, as on AWS.
static status configure(api_call *call, job_kind kind, const json_t *settings, error *err) {
    json_t *change = doc_keep(call->mem, json_object());
    doc_set_text(change, "status", doc_text(doc_get(call->input, "value"), "status"));
    json_t *known = doc_set_object(change, "settings");
    for (const shape *member = members_of[kind]; member->name; member++) {
        const json_t *given = doc_get(settings, member->name);
        if (json_is_integer(given))
            doc_set_int(known, member->name, MIN(json_integer_value(given), INT32_MAX));
        else
            doc_set_text(known, member->name, json_string_value(given));
    }
    if (!json_object_size(known))
        json_object_del(change, "settings");
    const table_target *target = target_of(call);
    return maintenance_configure(call->services->maintenance, &target->bucket, &target->entry, kind,
                                 change, err);
}

static status put_configuration(api_call *call, error *err) {
    const char *type = doc_text(call->input, "type");
    const json_t *by_type = doc_get(doc_get(call->input, "value"), "settings");
    const json_t *settings = doc_get(by_type, type);
    if (json_object_size(by_type) > (settings != NULL) && !call->services->profile->strict_aws)
        return fail(err, ST_INVALID, "The settings of %s must be under the key %s alone.", type,
                    type);
    int64_t megabytes = doc_int(settings, "targetFileSizeMB", MAX_TARGET_MEGABYTES);
    if (megabytes < MIN_TARGET_MEGABYTES || megabytes > MAX_TARGET_MEGABYTES)
        return fail(err, ST_INVALID, "targetFileSizeMB must be from %d to %d.",
                    MIN_TARGET_MEGABYTES, MAX_TARGET_MEGABYTES);
    if (text_index(strategy_names, doc_text_or(settings, "strategy", "")) >= STRATEGY_SORT)
        TRY(api_authorize(call, "s3tables:GetTableData", &call->resource, err));
    return configure(call, (job_kind)text_index(job_names, type), settings, err);
}

static status read_configuration(api_call *call, job_kind kind, json_t **out, error *err) {
    const table_target *target = target_of(call);
    return maintenance_get_configuration(call->services->maintenance, &target->bucket,
                                         &target->entry, kind, call->mem, out, err);
}

static status add_configuration(api_call *call, job_kind kind, json_t *into, error *err) {
    json_t *value;
    TRY(read_configuration(call, kind, &value, err));
    json_t *shown = doc_set_object(into, job_names[kind]);
    doc_set_text(shown, "status", doc_text(value, "status"));
    doc_set(doc_set_object(shown, "settings"), job_names[kind],
            json_incref(doc_get(value, "settings")));
    return OK;
}

static status get_table_configuration(api_call *call, error *err) {
    doc_set_text(call->output, "tableARN", target_of(call)->entry.arn);
    json_t *configuration = doc_set_object(call->output, "configuration");
    TRY(add_configuration(call, JOB_COMPACTION, configuration, err));
    return add_configuration(call, JOB_SNAPSHOT_EXPIRY, configuration, err);
}

static status get_bucket_configuration(api_call *call, error *err) {
    doc_set_text(call->output, "tableBucketARN", target_of(call)->bucket.arn);
    return add_configuration(call, JOB_FILE_REMOVAL, doc_set_object(call->output, "configuration"),
                             err);
}

static void add_expiration_metrics(const json_t *outcome, json_t *metrics) {
    doc_set_int(metrics, "deletedDataFiles", doc_int(outcome, figure_names[DID_FILES_REPLACED], 0));
    doc_set_int(metrics, "deletedRecords", doc_int(outcome, figure_names[DID_ROWS_EXPIRED], 0));
    doc_set_int(metrics, "removedFilesSize", doc_int(outcome, figure_names[DID_BYTES_REPLACED], 0));
}

static status add_status(api_call *call, job_kind kind, json_t *into, error *err) {
    job_status last;
    TRY(maintenance_job_status(call->services->maintenance, &target_of(call)->entry, kind,
                               call->mem, &last, err));
    if (!last.ran_ms) {
        const char *not_yet = kind == JOB_RECORD_EXPIRY ? "NotYetRun" : "Not_Yet_Run";
        doc_set_text(into, "status", last.is_enabled ? not_yet : "Disabled");
        return OK;
    }
    doc_set_text(into, "status", doc_text(last.outcome, "status"));
    api_set_time(call, into, "lastRunTimestamp", last.ran_ms);
    doc_set_text(into, "failureMessage", doc_text(last.outcome, "failureMessage"));
    if (kind == JOB_RECORD_EXPIRY)
        add_expiration_metrics(last.outcome, doc_set_object(into, "metrics"));
    return OK;
}

static status get_job_status(api_call *call, error *err) {
    doc_set_text(call->output, "tableARN", target_of(call)->entry.arn);
    json_t *statuses = doc_set_object(call->output, "status");
    for (job_kind kind = JOB_COMPACTION; kind < JOB_COUNT; kind++)
        TRY(add_status(call, kind, doc_set_object(statuses, job_names[kind]), err));
    return OK;
}

static status locate_by_arn(api_call *call, error *err) {
    return target_table_by_arn(call, doc_text_or(call->input, "tableArn", ""), err);
}

static status check_may_expire(const api_call *call, error *err) {
    if (call->services->profile->strict_aws)
        return fail_as(err, ST_UNSUPPORTED, "MethodNotAllowed",
                       "Table record expiration configuration API calls to this table are not "
                       "allowed");
    return OK;
}

static status put_expiration(api_call *call, error *err) {
    TRY(check_may_expire(call, err));
    return configure(call, JOB_RECORD_EXPIRY, doc_get(doc_get(call->input, "value"), "settings"),
                     err);
}

static status get_expiration(api_call *call, error *err) {
    TRY(check_may_expire(call, err));
    json_t *value;
    TRY(read_configuration(call, JOB_RECORD_EXPIRY, &value, err));
    doc_set(call->output, "configuration", json_incref(value));
    return OK;
}

static status get_expiration_status(api_call *call, error *err) {
    TRY(check_may_expire(call, err));
    return add_status(call, JOB_RECORD_EXPIRY, call->output, err);
}

#define EXPIRATION_NOTE "Works on any table with a time column; AWS allows it only on its own."

const api_operation table_maintenance_operations[] = {
    {"GetTableBucketMaintenanceConfiguration", "s3tables:GetTableBucketMaintenanceConfiguration",
     "GET", BUCKET_PATH "/maintenance", .locate = locate_table_bucket,
     .run = get_bucket_configuration},
    {"PutTableBucketMaintenanceConfiguration", "s3tables:PutTableBucketMaintenanceConfiguration",
     "PUT", BUCKET_PATH "/maintenance/{type}", .http_status = 204, .input = put_bucket_input,
     .locate = locate_table_bucket, .run = put_configuration},
    {"GetTableMaintenanceConfiguration", "s3tables:GetTableMaintenanceConfiguration", "GET",
     TABLE_PATH "/maintenance", .locate = locate_table, .run = get_table_configuration},
    {"PutTableMaintenanceConfiguration", "s3tables:PutTableMaintenanceConfiguration", "PUT",
     TABLE_PATH "/maintenance/{type}", .http_status = 204, .input = put_table_input,
     .locate = locate_table, .run = put_configuration,
     .note = "Settings for another type are refused, where AWS drops them."},
    {"GetTableMaintenanceJobStatus", "s3tables:GetTableMaintenanceJobStatus", "GET",
     TABLE_PATH "/maintenance-job-status", .locate = locate_table, .run = get_job_status},
    {"GetTableRecordExpirationConfiguration", "s3tables:GetTableRecordExpirationConfiguration",
     "GET", "/table-record-expiration", .locate = locate_by_arn, .run = get_expiration,
     .note = EXPIRATION_NOTE},
    {"PutTableRecordExpirationConfiguration", "s3tables:PutTableRecordExpirationConfiguration",
     "PUT", "/table-record-expiration", .http_status = 204, .input = put_expiration_input,
     .locate = locate_by_arn, .run = put_expiration, .note = EXPIRATION_NOTE},
    {"GetTableRecordExpirationJobStatus", "s3tables:GetTableRecordExpirationJobStatus", "GET",
     "/table-record-expiration-job-status", .locate = locate_by_arn, .run = get_expiration_status,
     .note = EXPIRATION_NOTE},
    {0},
};
