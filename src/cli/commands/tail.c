#include "base/base64.h"
#include "cli/server_connection.h"
#include "format/json/unpack.h"

#include <stdio.h>

enum { POLL_MS = 200 };

static const flag tail_flags[] = {
    {"from", "WHEN", "Where to start: latest, oldest or an RFC 3339 time", "latest"},
    {"no-follow", NULL, "Stop at the stream's end"},
    {"details", NULL, "Print each record as JSON, with its shard, number, key and arrival"},
    {0},
};

static void print_payload(void *context, slice payload) {
    (void)context;
    fwrite(payload.ptr, 1, payload.len, stdout);
    if (!slice_ends_with(payload, SLICE("\n")))
        putchar('\n');
}

static void print_damaged(void *context, slice packed, const char *detail) {
    (void)detail;
    print_payload(context, packed);
}

static void print_record(const json_t *record) {
    slice payload = slice_text(doc_text(record, "data"));
    SCOPED(buffer_release) buffer decoded = {0};
    const char *encoded = doc_text(record, "rawData");
    if (encoded && base64_decode(&decoded, slice_text(encoded)))
        payload = buffer_view(&decoded);
    SCOPED(record_unpacker_release) record_unpacker unpacker = {0};
    record_unpack(&unpacker, payload, &(payload_visitor){print_payload, print_damaged});
}

// Prints one page, and replaces `query` with that of the next.
static status print_page(invocation *in, const server_connection *server, buffer *query,
                         size_t *count, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *rest = arena_format(&mem, "/records?%s", buffer_text(query));
    server_request request = {.method = "GET",
                              .path = server_path(&mem, "streams", in->operands.items[0], rest)};
    json_t *page;
    TRY(server_call(server, &request, &mem, &page, err));
    const json_t *records = doc_get(page, "records");
    *count = json_array_size(records);
    for (size_t i = 0; i < *count; i++) {
        if (flag_is_set(in, "details"))
            puts(doc_dump(&mem, json_array_get(records, i)));
        else
            print_record(json_array_get(records, i));
    }
    query->len = 0;
    http_append_parameter(query, "cursor", doc_text(page, "cursor"));
    return fflush(stdout) == 0 ? OK : fail(err, ST_IO, "cannot write to standard output");
}

static status run_tail(invocation *in, error *err) {
    server_connection server;
    TRY(server_connect(in, &server, err));
    SCOPED(buffer_release) buffer query = {0};
    http_append_parameter(&query, "from", flag_text(in, "from"));
    for (;;) {
        size_t count;
        TRY(print_page(in, &server, &query, &count, err));
        if (count == 0 && flag_is_set(in, "no-follow"))
            return OK;
        if (count == 0)
            sleep_ms(POLL_MS);
    }
}

const command tail_command = {
    .name = "tail",
    .summary = "Print a stream's records as they arrive",
    .operands = "STREAM",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAG_TABLES(tail_flags, connection_flags),
    .examples = "calve tail clicks\n"
                "calve tail clicks --from oldest --no-follow | jq .page\n",
    .run = run_tail,
};
