#include "base/memory.h"
#include "cli/server_verbs.h"

#include <stdio.h>

static const flag create_flags[] = {
    {"table", "TABLE", "BUCKET.NAMESPACE.TABLE; by default lake.streams.NAME"},
    {"schema", "FILE", "A JSON Schema for the first columns; the rest are inferred"},
    {"fixed", NULL, "Drop unknown keys, rather than add columns for them"},
    {"partition", "TERMS", "Such as 'hour(ts)' or 'day(ts), bucket(16, user.id)'"},
    {"sort", "COLUMNS", "Sort each file's rows, as by 'device, ts desc'"},
    {"freshness", "SECONDS", "The longest wait for a row: 5, or 60 to a destination"},
    {"start", "WHEN", "latest, oldest, resume or a time; by default resume, else oldest"},
    {"destination", "NAME", "Deliver to NAMESPACE.TABLE at this stored destination"},
    {"format-version", "N", "The new table's Iceberg version: 2 or 3"},
    {0},
};

static const flag delete_flags[] = {
    {"with-stream", NULL, "For delete: delete the stream too"},
    {"no-flush", NULL, "For delete: do not first wait for the records to be delivered"},
    {0},
};

static const flag list_flags[] = {{"json", NULL, "For list: print one JSON object a line"}, {0}};

static void set_from_flag(json_t *object, const char *key, const invocation *in, const char *name) {
    if (flag_text(in, name))
        doc_set(object, key, doc_string(slice_text(flag_text(in, name))));
}

static status build_request(invocation *in, json_t *input, error *err) {
    doc_set(input, "name", doc_string(slice_text(in->operands.items[1])));
    set_from_flag(input, "table", in, "table");
    set_from_flag(input, "partition", in, "partition");
    int64_t seconds = 0;
    TRY(flag_int(in, "freshness", 1, INT32_MAX, &seconds, err));
    if (seconds)
        doc_set_int(input, "freshnessSeconds", seconds);

    json_t *tags = doc_set_object(input, "tags");
    set_from_flag(tags, "calve:sort", in, "sort");
    set_from_flag(tags, "calve:start", in, "start");
    set_from_flag(tags, "calve:destination", in, "destination");
    set_from_flag(tags, "calve:format-version", in, "format-version");
    if (flag_is_set(in, "fixed"))
        doc_set_text(tags, "calve:schema", "fixed");
    if (!flag_text(in, "schema"))
        return OK;
    SCOPED(buffer_release) buffer text = {0};
    TRY(fs_read_file(in->rt->fs, flag_text(in, "schema"), MIB, &text, err));
    doc_set(input, "schema", doc_string(buffer_view(&text)));
    return OK;
}

static status create(invocation *in, const server_connection *server, error *err) {
    json_t *input = doc_keep(&in->mem, json_object());
    TRY(build_request(in, input, err));
    json_t *made;
    TRY(server_call(server, &(server_request){.path = "/_calve/v1/pipelines", .input = input},
                    &in->mem, &made, err));
    const char *name = doc_text_or(made, "name", "");
    printf("The stream %s now reaches the table %s within %jd s.\n", name,
           doc_text_or(made, "table", ""), (intmax_t)doc_int(made, "freshnessSeconds", 0));
    if (doc_text(made, "schemaArn"))
        printf("Its schema is %s.\n", doc_text(made, "schemaArn"));
    if (!text_equal(doc_text(made, "status"), "ACTIVE"))
        printf("The table cannot be reached yet; records wait in the stream until it can.\n");
    printf("Feed it with: calve put %s FILE\n", name);
    return OK;
}

static void print_pipeline(const json_t *p, arena *mem) {
    const char *table = doc_text_or(p, "table", "");
    if (doc_text(p, "destination"))
        table = arena_format(mem, "%s at %s", table, doc_text(p, "destination"));
    printf("%-20s %-8s %7.1f s %12jd %12jd  %s\n", doc_text_or(p, "name", ""),
           doc_bool(p, "paused", false) ? "PAUSED" : doc_text_or(p, "status", ""),
           (double)doc_int(p, "lagMs", 0) / SECOND_MS, (intmax_t)doc_int(p, "deliveredRows", 0),
           (intmax_t)doc_int(p, "deadLetters", 0), table);
    if (doc_text(p, "reason"))
        printf("    %s\n", doc_text(p, "reason"));
}

static status list(invocation *in, const server_connection *server, error *err) {
    json_t *answer;
    TRY(server_call(server, &(server_request){.method = "GET", .path = "/_calve/v1/pipelines"},
                    &in->mem, &answer, err));
    bool is_json = flag_is_set(in, "json");
    if (!is_json)
        printf("%-20s %-8s %9s %12s %12s  %s\n", "NAME", "STATUS", "LAG", "ROWS", "DEAD LETTERS",
               "TABLE");
    size_t index;
    json_t *each;
    json_array_foreach (doc_get(answer, "pipelines"), index, each) {
        if (is_json)
            puts(doc_dump(&in->mem, each));
        else
            print_pipeline(each, &in->mem);
    }
    return OK;
}

static status flush_first(invocation *in, const server_connection *server, error *err) {
    json_t *input = doc_keep(&in->mem, json_object());
    doc_set(input, "channel", doc_string(slice_text(in->operands.items[1])));
    server_request request = {.path = "/_calve/v1/flush", .input = input, .patience_ms = DAY_MS};
    status flushed = server_call(server, &request, &in->mem, NULL, err);
    if (failed(flushed) && flushed.code != ST_NOT_FOUND)
        error_prefix(err, "not deleted, since it could not be flushed (see --no-flush)");
    return flushed;
}

static status delete_pipeline(invocation *in, const server_connection *server, error *err) {
    if (!flag_is_set(in, "no-flush"))
        TRY(flush_first(in, server, err));
    bool with_stream = flag_is_set(in, "with-stream");
    server_request request = {
        .method = "DELETE",
        .path = server_path(&in->mem, "pipelines", in->operands.items[1],
                            with_stream ? "?withStream=true" : ""),
    };
    json_t *deleted;
    TRY(server_call(server, &request, &in->mem, &deleted, err));
    printf("Deleted the pipeline %s. The table %s%s and any dead letters stay.\n",
           doc_text_or(deleted, "name", ""), doc_text_or(deleted, "table", ""),
           with_stream ? "" : ", the stream");
    return OK;
}

static status run_pipeline(invocation *in, error *err) {
    static const server_verb verbs[] = {
        {"create", "NAME", 1, 1, create_flags, create},
        {"list", "", 0, 0, list_flags, list},
        {"delete", "NAME", 1, 1, delete_flags, delete_pipeline},
        {0},
    };
    return server_run_verb(in, verbs, err);
}

const command pipeline_command = {
    .name = "pipeline",
    .summary = "Make, list or delete a stream with a channel to a table",
    .operands = "create NAME | list | delete NAME",
    .min_operands = 1,
    .max_operands = 2,
    .flags = FLAG_TABLES(create_flags, list_flags, delete_flags, connection_flags),
    .examples = "calve pipeline create clicks --partition 'hour(ts)'\n"
                "calve pipeline create readings --destination aws --table plant.readings\n"
                "calve pipeline list\n",
    .run = run_pipeline,
};
