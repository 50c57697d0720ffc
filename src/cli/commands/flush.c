#include "cli/server_connection.h"

static status run_flush(invocation *in, error *err) {
    server_connection server;
    TRY(server_connect(in, &server, err));
    json_t *input = doc_keep(&in->mem, json_object());
    if (in->operands.len)
        doc_set(input, "channel", doc_string(slice_text(in->operands.items[0])));
    // The answer comes when the backlog has been delivered, however long that takes.
    server_request request = {.path = "/_calve/v1/flush", .input = input, .patience_ms = DAY_MS};
    return server_call(&server, &request, &in->mem, NULL, err);
}

const command flush_command = {
    .name = "flush",
    .summary = "Wait until every acknowledged record has been delivered",
    .operands = "[CHANNEL]",
    .max_operands = 1,
    .flags = FLAG_TABLES(connection_flags),
    .examples = "calve flush\n"
                "calve flush clicks --endpoint http://127.0.0.1:4566\n",
    .run = run_flush,
};
