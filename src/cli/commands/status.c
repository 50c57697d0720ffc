#include "cli/report.h"
#include "cli/server_connection.h"
#include "cli/terminal.h"

#include <stdio.h>

static const flag status_flags[] = {
    {"minutes", "N", "How far back to count errors, up to 180", "15"},
    {"check", NULL, "Fail if a pipeline is stuck or behind"},
    {0},
};

// A figure is missing if the pipeline has no such part, or the caller may not see it.
static void add_number(text_table *table, const json_t *part, const char *key) {
    const json_t *value = doc_get(part, key);
    double number = json_number_value(value);
    int digits = json_is_real(value) && number > 0 && number < 10;
    table_add(table, "%s", value ? format_number(number, digits).text : "-");
}

static void add_bytes(text_table *table, const json_t *part, const char *key) {
    const json_t *value = doc_get(part, key);
    table_add(table, "%s", value ? format_bytes(json_number_value(value)).text : "-");
}

static void add_row(text_table *table, const json_t *pipeline) {
    const json_t *source = doc_get(pipeline, "stream");
    const json_t *channel = doc_get(pipeline, "channel");
    const json_t *target = doc_get(pipeline, "table");
    table_add(table, "%s", doc_text_or(pipeline, "state", ""));
    table_add(table, "%s", doc_text(source, "name") ?: doc_text_or(channel, "from", "-"));
    add_number(table, source, "recordsPerSecond");
    add_bytes(table, source, "bytesPerSecond");
    table_add(table, "%s", doc_text_or(channel, "name", "-"));
    table_add(table, "%s", channel ? format_duration(doc_int(channel, "lagMs", 0)).text : "-");
    add_number(table, channel, "failedRows");
    const char *name = doc_text(target, "name") ?: doc_text_or(channel, "target", "-");
    const char *destination = doc_text(channel, "destination");
    table_add(table, "%s%s%s", name, destination ? " at " : "", destination ?: "");
    add_number(table, target, "rows");
    add_bytes(table, target, "bytes");
}

static void add_remarks(text_vec *remarks, const json_t *pipeline, arena *mem) {
    const char *name = doc_text_or(pipeline, "name", "");
    const json_t *target = doc_get(pipeline, "table");
    intmax_t throttled = doc_int(doc_get(pipeline, "stream"), "throttledRecords", 0);
    intmax_t failures = doc_int(doc_get(pipeline, "channel"), "failedDeliveries", 0);
    if (doc_text(pipeline, "reason"))
        VEC_PUSH_IN(mem, remarks, arena_format(mem, "%s: %s", name, doc_text(pipeline, "reason")));
    else if (failures)
        VEC_PUSH_IN(mem, remarks,
                    arena_format(mem, "%s: deliveries that failed and were tried again: %jd", name,
                                 failures));
    if (throttled)
        VEC_PUSH_IN(mem, remarks, arena_format(mem, "%s: throttled records: %jd", name, throttled));
    if (doc_text(target, "problem"))
        VEC_PUSH_IN(mem, remarks,
                    arena_format(mem, "%s: %s", doc_text_or(target, "name", ""),
                                 doc_text(target, "problem")));
}

static void print_status(const json_t *report, arena *mem) {
    static const char *const headings[] = {"STATE",   "STREAM", "RECORDS/S", "IN/S",
                                           "CHANNEL", "LAG",    "REJECTED",  "TO",
                                           "ROWS",    "SIZE",   NULL};
    const json_t *pipelines = doc_get(report, "pipelines");
    if (json_array_size(pipelines) == 0) {
        printf(
            "There is nothing in %s that you may see. Start with `calve pipeline create NAME`.\n",
            doc_text_or(report, "region", ""));
        return;
    }
    text_table table = {mem, "llrrlrrlrr"};
    text_vec remarks = {0};
    table_add_headings(&table, headings);
    for (size_t i = 0; i < json_array_size(pipelines); i++) {
        add_row(&table, json_array_get(pipelines, i));
        add_remarks(&remarks, json_array_get(pipelines, i), mem);
    }
    table_print(&table);
    VEC_EACH (remark, &remarks)
        printf("%s%s\n", remark == remarks.items ? "\n" : "", one_line(mem, *remark));
    if (doc_bool(report, "truncated", false))
        printf("\nOnly the first %zu are shown.\n", json_array_size(pipelines));
}

static status check_health(const json_t *pipelines, error *err) {
    for (size_t i = 0; i < json_array_size(pipelines); i++) {
        const json_t *pipeline = json_array_get(pipelines, i);
        const char *state = doc_text(pipeline, "state");
        if (text_equal(state, "stuck") || text_equal(state, "behind"))
            return fail(err, ST_IN_USE, "%s is %s", doc_text_or(pipeline, "name", ""), state);
    }
    return OK;
}

static status run_status(invocation *in, error *err) {
    int64_t minutes = 0;
    TRY(flag_int(in, "minutes", 1, INT32_MAX, &minutes, err));
    server_request request = {
        .method = "GET",
        .path = arena_format(&in->mem, "/_calve/v1/status?minutes=%jd", (intmax_t)minutes),
    };
    json_t *report;
    TRY(server_call_once(in, &request, &report, err));
    if (!report_as_json(in, report))
        print_status(report, &in->mem);
    return flag_is_set(in, "check") ? check_health(doc_get(report, "pipelines"), err) : OK;
}

const command status_command = {
    .name = "status",
    .summary = "Show whether data is flowing: each stream, channel and table",
    .flags = FLAG_TABLES(status_flags, report_flags, connection_flags),
    .examples = "calve status\n"
                "watch calve status\n"
                "calve status --check --json\n",
    .run = run_status,
};
