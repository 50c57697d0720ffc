#include "base/bytes.h"
#include "base/encoding.h"
#include "base/random.h"
#include "base/utf8.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/server_connection.h"
#include "cli/terminal.h"
#include "query/results.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

enum { FIRST_POLL_MS = 2, LAST_POLL_MS = 250, WIDEST_PADDING = 60 };

static const flag sql_flags[] = {
    {"format", "FORMAT", "How to print the rows; json is one object a line, as with --json",
     "table", TEXTS("table", "csv", "json")},
    {"database", "NAME", "Where bare table names are: BUCKET.NAMESPACE, or a database in Glue"},
    {"work-group", "NAME", "The work group to run in", "primary"},
    {0},
};

typedef enum { AS_TABLE, AS_CSV, AS_JSON } output_format;

typedef struct {
    server_connection server;
    const char *id;
    output_format format;
    bool is_select;      // Its result starts with a row of names.
    bool counts_changes; // Its result is a count.
    size_t *widths;      // Of a table's columns, as its first page needs them.
} query;

// Takes over `input`.
static status call_athena(const query *q, const char *operation, json_t *input, arena *mem,
                          json_t **output, error *err) {
    server_request request = {
        .signing_name = "athena",
        .target = arena_format(mem, "AmazonAthena.%s", operation),
        .input = doc_keep(mem, input),
        .is_repeatable = true,
    };
    return server_call(&q->server, &request, mem, output, err);
}

static json_t *about(const query *q) {
    return json_pack("{ss}", "QueryExecutionId", q->id);
}

static status start(invocation *in, query *q, error *err) {
    slice text = slice_text(in->operands.items[0]);
    if (!utf8_is_valid(text))
        return fail(err, ST_INVALID, "the query is not UTF-8");
    json_t *input = json_object();
    doc_set(input, "QueryString", doc_string(text));
    doc_set(input, "WorkGroup", doc_string(slice_text(flag_text(in, "work-group"))));
    doc_set_text(input, "ClientRequestToken", uuid_random().text);
    slice database = slice_text(flag_text(in, "database"));
    json_t *context = doc_set_object(input, "QueryExecutionContext");
    if (database.len && slice_find_byte(database, '.') != SLICE_NONE) {
        slice bucket = slice_cut(&database, '.');
        doc_set(context, "Catalog", json_sprintf("s3tablescatalog/%.*s", SLICE_ARG(bucket)));
    }
    if (database.len)
        doc_set(context, "Database", doc_string(database));
    json_t *started;
    TRY(call_athena(q, "StartQueryExecution", input, &in->mem, &started, err));
    return doc_need_text(started, "QueryExecutionId", &q->id, err);
}

// An interrupt stops the query on the server too.
static status poll_until_ended(query *q, const sigset_t *interrupts, error *err) {
    for (long wait_ms = FIRST_POLL_MS;; wait_ms = MIN(wait_ms + 1 + wait_ms / 8, LAST_POLL_MS)) {
        SCOPED(arena_release) arena mem = {0};
        if (sigtimedwait(interrupts, NULL, &(struct timespec){0, wait_ms * 1000000}) > 0)
            TRY(call_athena(q, "StopQueryExecution", about(q), &mem, NULL, err));
        json_t *answer;
        TRY(call_athena(q, "GetQueryExecution", about(q), &mem, &answer, err));
        const json_t *execution = doc_get(answer, "QueryExecution");
        const char *state = doc_text(doc_get(execution, "Status"), "State");
        if (text_equal(state, "QUEUED") || text_equal(state, "RUNNING"))
            continue;
        if (!text_equal(state, "SUCCEEDED"))
            return fail(
                err, ST_INVALID, "%s",
                doc_text_or(doc_get(execution, "Status"), "StateChangeReason", "cancelled"));
        const char *verb = doc_text(execution, "SubstatementType");
        q->is_select = text_equal(verb, "SELECT");
        q->counts_changes =
            text_equal(verb, "CREATE_TABLE_AS_SELECT") ||
            (!q->is_select && text_equal(doc_text(execution, "StatementType"), "DML"));
        return OK;
    }
}

static status await_ending(query *q, error *err) {
    sigset_t interrupts;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    pthread_sigmask(SIG_BLOCK, &interrupts, NULL);
    SCOPED(progress_end) progress *bar = progress_start("Running", PROGRESS_WAIT, 0);
    status result = poll_until_ended(q, &interrupts, err);
    pthread_sigmask(SIG_UNBLOCK, &interrupts, NULL);
    return result;
}

// NULL is a slice with a null pointer.
static slice value_at(const json_t *row, size_t column) {
    return slice_text(doc_text(json_array_get(doc_get(row, "Data"), column), "VarCharValue"));
}

static slice cell_text(slice value, arena *mem) {
    return slice_text(value.ptr ? one_line(mem, arena_text(mem, value)) : "NULL");
}

static void append_cell(buffer *out, slice value, size_t width) {
    SCOPED(arena_release) arena mem = {0};
    slice cell = cell_text(value, &mem);
    buffer_append(out, cell);
    for (size_t used = utf8_length(cell); used < width; used++)
        buffer_append_byte(out, ' ');
}

static void append_json_member(buffer *out, const json_t *column, slice value) {
    static const char *const bare[] = {"boolean", "tinyint", "smallint", "integer", "bigint",
                                       "float",   "double",  "decimal",  NULL};
    json_quote(out, slice_text(doc_text(column, "Name")));
    buffer_append_byte(out, ':');
    bool is_finite = !slice_is(value, "NaN") && !slice_ends_with(value, SLICE("Infinity"));
    if (!value.ptr)
        buffer_append_text(out, "null");
    else if (is_finite && text_index(bare, doc_text(column, "Type")) >= 0)
        buffer_append(out, value);
    else
        json_quote(out, value);
}

static void append_row(const query *q, buffer *out, const json_t *columns, const json_t *row) {
    size_t count = json_array_size(columns);
    buffer_append_text(out, q->format == AS_JSON ? "{" : "");
    for (size_t i = 0; i < count; i++) {
        slice value = value_at(row, i);
        if (i)
            buffer_append_text(out, q->format == AS_TABLE ? " | " : ",");
        if (q->format == AS_TABLE)
            append_cell(out, value, i + 1 < count ? q->widths[i] : 0);
        else if (q->format == AS_JSON)
            append_json_member(out, json_array_get(columns, i), value);
        else if (value.ptr)
            csv_append_quoted(out, value);
    }
    buffer_append_text(out, q->format == AS_JSON ? "}\n" : "\n");
}

static void measure(query *q, const json_t *row, size_t column_count) {
    SCOPED(arena_release) arena mem = {0};
    for (size_t i = 0; i < column_count; i++) {
        size_t length = utf8_length(cell_text(value_at(row, i), &mem));
        q->widths[i] = MAX(q->widths[i], MIN(length, WIDEST_PADDING));
    }
}

static void append_heading(query *q, arena *mem, buffer *out, const json_t *columns, json_t *rows) {
    size_t count = json_array_size(columns);
    json_t *names = doc_keep(mem, json_object());
    json_t *data = doc_set_array(names, "Data");
    for (size_t i = 0; i < count; i++)
        doc_set_text(doc_append_object(data), "VarCharValue",
                     doc_text(json_array_get(columns, i), "Name"));
    q->widths = ARENA_ARRAY(mem, size_t, count + 1);
    measure(q, names, count);
    for (size_t i = 0; i < json_array_size(rows); i++)
        measure(q, json_array_get(rows, i), count);
    if (count == 0 || q->format == AS_JSON)
        return;
    append_row(q, out, columns, names);
    for (size_t i = 0; q->format == AS_TABLE && i < count; i++) {
        memset(buffer_extend(out, q->widths[i]), '-', q->widths[i]);
        buffer_append_text(out, i + 1 < count ? "-+-" : "\n");
    }
}

static status print_page(invocation *in, query *q, buffer *token, error *err) {
    SCOPED(arena_release) arena mem = {0};
    json_t *input = about(q);
    doc_set_text(input, "NextToken", token->len ? buffer_text(token) : NULL);
    json_t *page;
    TRY(call_athena(q, "GetQueryResults", input, &mem, &page, err));
    const json_t *results = doc_get(page, "ResultSet");
    const json_t *columns = doc_get(doc_get(results, "ResultSetMetadata"), "ColumnInfo");
    json_t *rows = doc_get(results, "Rows");
    if (q->counts_changes)
        doc_append(rows, json_pack("{s[{so}]}", "Data", "VarCharValue",
                                   json_sprintf("%" PRId64, doc_int(page, "UpdateCount", 0))));
    SCOPED(buffer_release) buffer text = {0};
    if (q->is_select && !q->widths)
        json_array_remove(rows, 0);
    if (!q->widths)
        append_heading(q, &in->mem, &text, columns, rows);
    for (size_t i = 0; i < json_array_size(rows); i++)
        append_row(q, &text, columns, json_array_get(rows, i));
    if (fwrite(buffer_text(&text), 1, text.len, stdout) != text.len || fflush(stdout) != 0)
        return fail_errno(err, errno, "cannot write the result");
    token->len = 0;
    buffer_append_text(token, doc_text(page, "NextToken"));
    return OK;
}

static status run_sql(invocation *in, error *err) {
    query q = {.format = flag_is_set(in, "json") ? AS_JSON : flag_choice(in, "format")};
    TRY(server_connect(in, &q.server, err));
    TRY(start(in, &q, err));
    TRY(await_ending(&q, err));
    SCOPED(buffer_release) buffer token = {0};
    do {
        TRY(print_page(in, &q, &token, err));
    } while (token.len);
    return OK;
}

const command sql_command = {
    .name = "sql",
    .summary = "Run one SQL statement, and print its result",
    .operands = "'QUERY'",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAG_TABLES(report_flags, sql_flags, connection_flags),
    .examples =
        "calve sql 'SELECT action, count(*) FROM lake.app.events GROUP BY 1'\n"
        "calve sql --database lake.app --format json 'SELECT * FROM \"events$snapshots\"'\n",
    .run = run_sql,
};
