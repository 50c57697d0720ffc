#include "api/athena/members.h"
#include "base/memory.h"
#include "query/results.h"

enum { RESULT_PAGE_ROWS = 1000, USER_ERROR = 2, SYSTEM_ERROR = 1, FIRST_USER_ERROR_TYPE = 1000 };

// A page ends once its JSON would take about this much memory.
#define RESULT_PAGE_BYTES (8 * MIB)
enum { BYTES_PER_VALUE = 320 };

static status choose_output(api_call *call, const json_t *configuration, json_t *request,
                            error *err) {
    const char *own = doc_text(doc_get(call->input, "ResultConfiguration"), "OutputLocation");
    const char *shared = doc_text(doc_get(configuration, "ResultConfiguration"), "OutputLocation");
    if (doc_bool(doc_get(configuration, "ManagedQueryResultsConfiguration"), "Enabled", false))
        return own ? fail(err, ST_INVALID, "This work group manages its results: give no location.")
                   : OK;
    bool is_enforced = shared && doc_bool(configuration, "EnforceWorkGroupConfiguration", false);
    doc_set_text(request, "OutputLocation", own && !is_enforced ? own : shared);
    if (!own && !shared && call->services->profile->strict_aws)
        return fail(err, ST_INVALID,
                    "No output location provided. Give one in the call or in its work group.");
    return OK;
}

static status start_query(api_call *call, error *err) {
    definition group;
    TRY(athena_get_work_group(call, &group, err));
    if (text_equal(doc_text(group.document, "State"), "DISABLED"))
        return fail(err, ST_INVALID, "WorkGroup %s is disabled.", group.name);
    const json_t *configuration = doc_get(group.document, "Configuration");
    json_t *request = doc_keep(
        call->mem, json_pack("{sO sO* sO*}", "Query", doc_get(call->input, "QueryString"),
                             "QueryExecutionContext", doc_get(call->input, "QueryExecutionContext"),
                             "ExecutionParameters", doc_get(call->input, "ExecutionParameters")));
    TRY(choose_output(call, configuration, request, err));
    query_order order = {
        .caller = &call->caller,
        .region = call->region,
        .work_group = group.name,
        .token = doc_text(call->input, "ClientRequestToken"),
        .request = request,
        .scan_limit_bytes = doc_int(configuration, "BytesScannedCutoffPerQuery", 0),
    };
    const char *id;
    TRY(queries_start(call->services->queries, &order, call->mem, &id, err));
    doc_set_text(call->output, "QueryExecutionId", id);
    return OK;
}

// Only those who may use the primary work group learn that an id is unknown.
static status find_execution(api_call *call, const char *id, query_execution *out, error *err) {
    status found = queries_get(call->services->queries, call->region, id, call->mem, out, err);
    call->resource =
        athena_work_group_resource(call, succeeded(found) ? out->work_group : PRIMARY_WORK_GROUP);
    error cause = failed(found) ? *err : (error){0};
    TRY(api_authorize(call, call->operation->action, &call->resource, err));
    *err = cause;
    return found;
}

static status locate_execution(api_call *call, error *err) {
    call->state = ARENA_NEW(call->mem, query_execution);
    return find_execution(call, doc_text(call->input, "QueryExecutionId"), call->state, err);
}

static const char *statement_type(const char *verb) {
    if (text_index(TEXTS("SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"), verb) >= 0)
        return "DML";
    return text_starts_with(verb, "SHOW") || text_starts_with(verb, "DESCRIBE") ? "UTILITY" : "DDL";
}

static void describe_status(api_call *call, json_t *into, const query_execution *e) {
    doc_set_text(into, "State", query_state_name(e->state));
    doc_set_text(into, "StateChangeReason", e->failure);
    api_set_time(call, into, "SubmissionDateTime", e->submitted_ms);
    if (e->finished_ms)
        api_set_time(call, into, "CompletionDateTime", e->finished_ms);
    if (e->state != QUERY_FAILED)
        return;
    bool is_users = e->failure_type >= FIRST_USER_ERROR_TYPE;
    json_t *problem = doc_set_object(into, "AthenaError");
    doc_set_int(problem, "ErrorCategory", is_users ? USER_ERROR : SYSTEM_ERROR);
    doc_set_int(problem, "ErrorType", e->failure_type);
    doc_set_bool(problem, "Retryable", false);
    doc_set_text(problem, "ErrorMessage", e->failure);
}

static void describe_statistics(api_call *call, json_t *into, const query_execution *e) {
    int64_t end_ms = e->finished_ms ?: clock_now_ms(&call->services->rt->clock);
    int64_t start_ms = e->started_ms ?: end_ms;
    doc_set_int(into, "DataScannedInBytes", e->scanned_bytes);
    doc_set_int(into, "QueryQueueTimeInMillis", start_ms - e->submitted_ms);
    doc_set_int(into, "EngineExecutionTimeInMillis", end_ms - start_ms);
    doc_set_int(into, "TotalExecutionTimeInMillis", end_ms - e->submitted_ms);
    doc_set_bool(doc_set_object(into, "ResultReuseInformation"), "ReusedPreviousResult", false);
}

static void describe(api_call *call, json_t *into, const query_execution *e) {
    doc_set_text(into, "QueryExecutionId", e->id);
    doc_set_object(into, "QueryExecutionContext");
    json_object_update(into, (json_t *)e->request);
    json_object_del(into, "OutputLocation");
    doc_set_text(into, "StatementType", statement_type(e->verb));
    doc_set_text(into, "SubstatementType", e->verb);
    doc_set_text(into, "WorkGroup", e->work_group);
    json_t *results = doc_set_object(into, "ResultConfiguration");
    if (execution_has_managed_result(e))
        doc_set_bool(doc_set_object(into, "ManagedQueryResultsConfiguration"), "Enabled", true);
    else
        doc_set_text(results, "OutputLocation", e->result_location);
    describe_status(call, doc_set_object(into, "Status"), e);
    describe_statistics(call, doc_set_object(into, "Statistics"), e);
    athena_set_engine_version(into);
}

static status get_execution(api_call *call, error *err) {
    (void)err;
    describe(call, doc_set_object(call->output, "QueryExecution"), call->state);
    return OK;
}

// Each id is authorised by its own work group.
static status locate_batch(api_call *call, error *err) {
    (void)err;
    call->action = NULL;
    return OK;
}

static status get_executions(api_call *call, error *err) {
    json_t *described = doc_set_array(call->output, "QueryExecutions");
    json_t *missed = doc_set_array(call->output, "UnprocessedQueryExecutionIds");
    size_t i;
    json_t *id;
    json_array_foreach (doc_get(call->input, "QueryExecutionIds"), i, id) {
        query_execution e;
        status found = find_execution(call, json_string_value(id), &e, err);
        if (succeeded(found))
            describe(call, doc_append_object(described), &e);
        else if (found.code == ST_NOT_FOUND)
            doc_append(missed, json_pack("{sO ss ss}", "QueryExecutionId", id, "ErrorCode",
                                         "INVALID_INPUT", "ErrorMessage", err->text));
        else
            return found;
    }
    return OK;
}

static status list_executions(api_call *call, error *err) {
    definition group;
    TRY(athena_get_work_group(call, &group, err));
    const char *scope = call->resource.arn;
    int64_t position;
    TRY(api_page_number(call, scope, doc_text(call->input, "NextToken"), &position, err));
    text_vec ids = {0};
    TRY(executions_list(call->services->meta, call->region, group.name, &position,
                        doc_int(call->input, "MaxResults", ATHENA_PAGE_SIZE), call->mem, &ids,
                        err));
    json_t *list = doc_set_array(call->output, "QueryExecutionIds");
    VEC_EACH (id, &ids)
        doc_append(list, json_string(*id));
    if (position)
        doc_set_text(call->output, "NextToken", api_number_token(call, scope, position));
    return OK;
}

static status stop_execution(api_call *call, error *err) {
    const query_execution *e = call->state;
    return queries_cancel(call->services->queries, e->id, err);
}

static void describe_columns(json_t *list, const json_t *columns) {
    size_t i;
    json_t *column;
    json_array_foreach (columns, i, column) {
        json_t *name = doc_get(column, "name");
        json_t *type = doc_get(column, "type");
        doc_append(list, json_pack("{ss ss ss sO sO sO sO sO ss sb}", "CatalogName", "hive",
                                   "SchemaName", "", "TableName", "", "Name", name, "Label", name,
                                   "Type", type, "Precision", doc_get(column, "precision"), "Scale",
                                   doc_get(column, "scale"), "Nullable", "UNKNOWN", "CaseSensitive",
                                   text_equal(json_string_value(type), "varchar")));
    }
}

static status add_row(result_reader *reader, json_t *rows, size_t *held_bytes, error *err) {
    SCOPED(arena_release) arena mem = {0};
    slice_vec values = {0};
    TRY(result_read_row(reader, &mem, &values, err));
    json_t *data = doc_set_array(doc_append_object(rows), "Data");
    VEC_EACH (value, &values) {
        doc_set(doc_append_object(data), "VarCharValue", value->ptr ? doc_string(*value) : NULL);
        *held_bytes += BYTES_PER_VALUE + 2 * value->len;
    }
    return OK;
}

static status add_rows(api_call *call, const query_execution *e, json_t *rows, error *err) {
    int64_t offset;
    TRY(api_page_number(call, e->id, doc_text(call->input, "NextToken"), &offset, err));
    SCOPED(object_reader_close) object_reader *file = NULL;
    TRY(queries_open_result(call->services->queries, &call->caller, e, &file, err));
    SCOPED(reservation_release) reservation memory;
    if (!budget_reserve(&call->services->rt->request_memory, RESULT_PAGE_BYTES, SECOND_MS, &memory))
        return fail(err, ST_THROTTLED, "The server is short of memory. Try again.");
    SCOPED(result_reader_release)
    result_reader reader = {&file->source, text_equal(e->verb, "SELECT"), (uint64_t)offset};
    size_t wanted = (size_t)doc_int(call->input, "MaxResults", RESULT_PAGE_ROWS);
    size_t held_bytes = 0;
    while (result_has_more(&reader) && json_array_size(rows) < wanted && held_bytes < memory.bytes)
        TRY(add_row(&reader, rows, &held_bytes, err));
    if (result_has_more(&reader))
        doc_set_text(call->output, "NextToken",
                     api_number_token(call, e->id, (int64_t)reader.offset));
    return OK;
}

static status get_results(api_call *call, error *err) {
    const query_execution *e = call->state;
    if (e->state != QUERY_SUCCEEDED)
        return fail_as(err, ST_IN_USE, "QueryState", "%s: %s",
                       e->state < QUERY_SUCCEEDED
                           ? "Query has not yet finished. Current state"
                           : "Query did not finish successfully. Final query state",
                       query_state_name(e->state));
    json_t *results = doc_set_object(call->output, "ResultSet");
    describe_columns(doc_set_array(doc_set_object(results, "ResultSetMetadata"), "ColumnInfo"),
                     e->columns);
    doc_set_int(call->output, "UpdateCount", e->update_count < 0 ? 0 : e->update_count);
    return add_rows(call, e, doc_set_array(results, "Rows"), err);
}

#define EXECUTION_ID SHAPE_STRING, .min = 1, .max = 128, .pattern = "[!-~]+"

static const shape context_members[] = {
    {"Database", SHAPE_STRING, .min = 1, .max = 255},
    {"Catalog", SHAPE_STRING, .min = 1, .max = 256},
    {0},
};

static const shape start_input[] = {
    {"QueryString", SHAPE_STRING, .required = true, .min = 1, .max = 262144, .is_private = true},
    {"ClientRequestToken", SHAPE_STRING, .min = 32, .max = 128},
    {"QueryExecutionContext", SHAPE_STRUCT, .members = context_members},
    {"ResultConfiguration", SHAPE_STRUCT, .members = athena_result_configuration},
    {"WorkGroup", ATHENA_WORK_GROUP},
    {"ExecutionParameters", SHAPE_LIST, .max = 256,
     .item = &(const shape){.type = SHAPE_STRING, .min = 1, .max = 1024, .is_private = true}},
    {0},
};

static const shape execution_input[] = {{"QueryExecutionId", EXECUTION_ID, .required = true}, {0}};

static const shape batch_input[] = {
    {"QueryExecutionIds", SHAPE_LIST, .required = true, .min = 1, .max = 50,
     .item = &(const shape){NULL, EXECUTION_ID}},
    {0},
};

static const shape list_input[] = {{"WorkGroup", ATHENA_WORK_GROUP}, ATHENA_PAGING, {0}};

static const shape results_input[] = {
    {"QueryExecutionId", EXECUTION_ID, .required = true},
    {"MaxResults", SHAPE_INT, .min = 1, .max = RESULT_PAGE_ROWS},
    {"NextToken", SHAPE_STRING},
    {"QueryResultType", SHAPE_STRING, .choices = TEXTS("DATA_ROWS")},
    {0},
};

const api_operation athena_execution_operations[] = {
    {"StartQueryExecution", "athena:StartQueryExecution", "POST", "/query-executions",
     .input = start_input, .locate = athena_locate_work_group, .run = start_query,
     .note = "DuckDB runs the query. An output location is optional. Results are never reused."},
    {"GetQueryExecution", "athena:GetQueryExecution", "GET", "/query-executions/{QueryExecutionId}",
     .input = execution_input, .locate = locate_execution, .run = get_execution},
    {"BatchGetQueryExecution", "athena:BatchGetQueryExecution", "POST",
     "/batch-get-query-executions", .input = batch_input, .locate = locate_batch,
     .run = get_executions},
    {"ListQueryExecutions", "athena:ListQueryExecutions", "GET", "/query-executions",
     .input = list_input, .locate = athena_locate_work_group, .run = list_executions},
    {"StopQueryExecution", "athena:StopQueryExecution", "POST",
     "/query-executions/{QueryExecutionId}/stop", .input = execution_input,
     .locate = locate_execution, .run = stop_execution},
    {"GetQueryResults", "athena:GetQueryResults", "GET",
     "/query-executions/{QueryExecutionId}/results", .input = results_input,
     .locate = locate_execution, .run = get_results},
    {0},
};
