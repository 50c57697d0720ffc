#include "table/widen.h"

#include "cli/progress.h"
#include "cli/report.h"
#include "cli/table_connection.h"
#include "cli/table_route.h"

#include <stdio.h>

// No client may commit to a table that a channel manages.
static status ask_server(invocation *in, const widening *job, error *err) {
    json_t *input = doc_keep(&in->mem, json_object());
    report_set_texts(input, "columns", &job->paths);
    return table_route_call(in, "widen", input, NULL, err);
}

static status widen_here(invocation *in, widening *job, loaded_table *table, error *err) {
    SCOPED(progress_end) progress *bar = progress_start("Rewriting", PROGRESS_WAIT, 0);
    return table_widen(job, table, &in->mem, table, err);
}

static bool is_managed(invocation *in, const widening *job) {
    if (names_other_catalog(in))
        return false;
    // A commit that changes nothing is refused as any other would be.
    loaded_table unused;
    error refusal;
    status result =
        client_commit(job->catalog, job->name, (table_change){0}, &in->mem, &unused, &refusal);
    return result.code == ST_INVALID && strstr(refusal.text, "service managed");
}

static status run_widen(invocation *in, error *err) {
    widening job = {.rt = in->rt};
    for (size_t i = 1; i < in->operands.len; i++)
        VEC_PUSH_IN(&in->mem, &job.paths, in->operands.items[i]);
    TRY(table_connect(in, in->operands.items[0], &job.catalog, &job.name, err));
    loaded_table table;
    TRY(client_load_table(job.catalog, job.name, &in->mem, &table, err));
    TRY(is_managed(in, &job) ? ask_server(in, &job, err) : widen_here(in, &job, &table, err));
    json_t *result = report_new(in);
    report_set_texts(result, "widenedColumns", &job.paths);
    if (report_as_json(in, result))
        return OK;
    VEC_EACH (path, &job.paths)
        (void)fprintf(stderr, "%s is now a double\n", *path);
    return OK;
}

const command widen_command = {
    .name = "widen",
    .summary = "Turn a table's columns of longs into doubles, rewriting its files",
    .operands = "BUCKET.NAMESPACE.TABLE COLUMN...",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .flags = FLAG_TABLES(report_flags, connection_flags, catalog_flags),
    .examples = "calve widen lake.plant.readings temp\n"
                "calve widen lake.shop.orders items.element.price\n",
    .run = run_widen,
};
