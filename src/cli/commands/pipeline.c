#include "base/memory.h"
#include "cli/report.h"
#include "cli/server_connection.h"
#include "cli/source_flags.h"
#include "cli/terminal.h"

#include <stdio.h>

static const flag create_flags[] = {
    {"from", "SOURCE", "Read kafka://HOST:PORT/TOPIC, or the AWS Kinesis stream with this ARN"},
    {"table", "TABLE", "BUCKET.NAMESPACE.TABLE; by default lake.streams.NAME"},
    {"schema", "FILE", "A JSON Schema for the first columns; the rest are inferred"},
    {"fixed", NULL, "Drop unknown keys, rather than add columns for them"},
    {"partition", "TERMS", "Such as 'hour(ts)' or 'day(ts), bucket(16, user.id)'"},
    {"sort", "COLUMNS", "Sort each file's rows, as by 'device, ts desc'"},
    {"freshness", "SECONDS", "The longest wait for a row: 5, or 60 to a destination"},
    {"start", "WHEN",
     "latest, oldest, resume, resume-with-gap or a time; by default resume, else oldest"},
    {"destination", "NAME", "Deliver to NAMESPACE.TABLE at this stored destination"},
    {"format-version", "N", "The new table's Iceberg version: 2 or 3"},
    {0},
};

// Each is a setting's name, after "from-".
static const flag kinesis_flags[] = {
    {"from-endpoint", "URL", "The address of a Kinesis stream that is not AWS's"},
    {"from-access-key-id", "ID", "A key to read it with, in place of the server's own"},
    {"from-secret-access-key", "SECRET", "Its secret; better set as CALVE_FROM_SECRET_ACCESS_KEY"},
    {"from-session-token", "TOKEN", "Its token, if it is temporary"},
    {0},
};

static const flag delete_flags[] = {
    {"with-stream", NULL, "Delete the stream too"},
    {"no-flush", NULL, "Do not first wait for the records to be delivered"},
    {0},
};

static status add_source(invocation *in, json_t *input, error *err) {
    doc_set_text(input, "from", flag_text(in, "from"));
    json_t *settings = doc_set_object(input, "fromSettings");
    for (const flag *f = kinesis_flags; f->name; f++)
        doc_set_text(settings, f->name + strlen("from-"), flag_text(in, f->name));
    return add_kafka_settings(in, settings, err);
}

static status build_request(invocation *in, json_t *input, error *err) {
    doc_set(input, "name", doc_string(slice_text(in->operands.items[1])));
    TRY(add_source(in, input, err));
    doc_set_text(input, "table", flag_text(in, "table"));
    doc_set_text(input, "partition", flag_text(in, "partition"));
    int64_t seconds = 0;
    TRY(flag_int(in, "freshness", 1, INT32_MAX, &seconds, err));
    if (seconds)
        doc_set_int(input, "freshnessSeconds", seconds);

    json_t *tags = doc_set_object(input, "tags");
    doc_set_text(tags, "calve:sort", flag_text(in, "sort"));
    doc_set_text(tags, "calve:start", flag_text(in, "start"));
    doc_set_text(tags, "calve:destination", flag_text(in, "destination"));
    doc_set_text(tags, "calve:format-version", flag_text(in, "format-version"));
    if (flag_is_set(in, "fixed"))
        doc_set_text(tags, "calve:schema", "fixed");
    if (!flag_text(in, "schema"))
        return OK;
    SCOPED(buffer_release) buffer text = {0};
    TRY(fs_read_file(in->rt->fs, flag_text(in, "schema"), MIB, &text, err));
    doc_set(input, "schema", doc_string(buffer_view(&text)));
    return OK;
}

static status create(invocation *in, error *err) {
    json_t *input = doc_keep(&in->mem, json_object());
    TRY(build_request(in, input, err));
    json_t *made;
    TRY(server_call_once(in, &(server_request){.path = "/_calve/v1/pipelines", .input = input},
                         &made, err));
    if (report_as_json(in, made))
        return OK;
    const char *name = doc_text_or(made, "name", "");
    const char *from = doc_text(made, "from");
    printf("The %s %s now reaches the table %s within %jd s.\n", from ? "source" : "stream",
           from ?: name, doc_text_or(made, "table", ""),
           (intmax_t)doc_int(made, "freshnessSeconds", 0));
    if (doc_text(made, "schemaArn"))
        printf("Its schema is %s.\n", doc_text(made, "schemaArn"));
    if (!text_equal(doc_text(made, "status"), "ACTIVE"))
        printf("The table cannot be reached yet; records wait in the stream until it can.\n");
    if (from)
        printf("Change its keys with: calve destination edit %s\n",
               doc_text_or(made, "fromDestination", ""));
    else
        printf("Feed it with: calve put %s FILE\n", name);
    return OK;
}

static void add_row(text_table *table, const json_t *p) {
    const char *target = doc_text_or(p, "table", "");
    if (doc_text(p, "destination"))
        target = arena_format(table->mem, "%s at %s", target, doc_text(p, "destination"));
    if (doc_text(p, "from"))
        target = arena_format(table->mem, "%s from %s", target, doc_text(p, "from"));
    table_add(table, "%s", doc_text_or(p, "name", ""));
    table_add(table, "%s", doc_bool(p, "paused", false) ? "PAUSED" : doc_text_or(p, "status", ""));
    table_add(table, "%s", format_duration(doc_int(p, "lagMs", 0)).text);
    table_add(table, "%s", format_number((double)doc_int(p, "deliveredRows", 0), 0).text);
    table_add(table, "%s", format_number((double)doc_int(p, "deadLetters", 0), 0).text);
    table_add(table, "%s", target);
}

static void print_pipelines(const json_t *pipelines, arena *mem) {
    static const char *const headings[] = {"NAME",         "STATUS", "LAG", "ROWS",
                                           "DEAD LETTERS", "TABLE",  NULL};
    text_table table = {mem, "llrrrl"};
    table_add_headings(&table, headings);
    size_t index;
    json_t *each;
    json_array_foreach (pipelines, index, each)
        add_row(&table, each);
    table_print(&table);
    json_array_foreach (pipelines, index, each) {
        if (doc_text(each, "reason"))
            printf("\n%s: %s\n", doc_text_or(each, "name", ""),
                   one_line(mem, doc_text(each, "reason")));
    }
}

static status list(invocation *in, error *err) {
    json_t *answer;
    TRY(server_call_once(in, &(server_request){.method = "GET", .path = "/_calve/v1/pipelines"},
                         &answer, err));
    const json_t *pipelines = doc_get(answer, "pipelines");
    if (!flag_is_set(in, "json"))
        print_pipelines(pipelines, &in->mem);
    for (size_t i = 0; i < json_array_size(pipelines); i++)
        report_as_json(in, json_array_get(pipelines, i));
    return OK;
}

static status flush_first(invocation *in, error *err) {
    status flushed = server_flush(in, in->operands.items[1], NULL, err);
    if (failed(flushed) && flushed.code != ST_NOT_FOUND)
        error_prefix(err, "not deleted, since it could not be flushed (see --no-flush)");
    return flushed;
}

static status delete_pipeline(invocation *in, error *err) {
    if (!flag_is_set(in, "no-flush"))
        TRY(flush_first(in, err));
    bool with_stream = flag_is_set(in, "with-stream");
    server_request request = {
        .method = "DELETE",
        .path = server_path(&in->mem, "pipelines", in->operands.items[1],
                            with_stream ? "?withStream=true" : ""),
    };
    json_t *deleted;
    TRY(server_call_once(in, &request, &deleted, err));
    report_line(in, deleted, "Deleted the pipeline %s. The table %s%s and any dead letters stay.",
                doc_text_or(deleted, "name", ""), doc_text_or(deleted, "table", ""),
                with_stream || doc_text(deleted, "from") ? "" : ", the stream");
    return OK;
}

static const verb verbs[] = {
    {"create", "Make the stream, the table and the channel between them", "NAME", 1, 1,
     FLAG_TABLES(create_flags, kafka_flags, kinesis_flags), create},
    {"list", "Show each one's state, lag and table", NULL, 0, 0, NULL, list},
    {"delete", "Flush the channel, then delete it; the table stays", "NAME", 1, 1,
     FLAG_TABLES(delete_flags), delete_pipeline},
    {0},
};

const command pipeline_command = {
    .name = "pipeline",
    .summary = "Make, list or delete a stream with a channel to a table",
    .flags = FLAG_TABLES(report_flags, connection_flags),
    .examples = "calve pipeline create clicks --partition 'hour(ts)'\n"
                "calve pipeline create readings --destination aws --table plant.readings\n"
                "calve pipeline create orders --from kafka://localhost:9092/orders\n"
                "calve pipeline list\n",
    .verbs = verbs,
};
