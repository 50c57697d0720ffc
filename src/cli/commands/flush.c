#include "cli/report.h"
#include "cli/server_connection.h"

static status run_flush(invocation *in, error *err) {
    json_t *result;
    TRY(server_flush(in, in->operands.len ? in->operands.items[0] : NULL, &result, err));
    report_as_json(in, result);
    return OK;
}

const command flush_command = {
    .name = "flush",
    .summary = "Wait until every acknowledged record has been delivered",
    .operands = "[CHANNEL]",
    .max_operands = 1,
    .flags = FLAG_TABLES(report_flags, connection_flags),
    .examples = "calve flush\n"
                "calve flush clicks --endpoint http://127.0.0.1:4566\n",
    .run = run_flush,
};
