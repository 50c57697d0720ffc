/* append_log DATABASE GROUP STREAM MESSAGE...: logs as a channel does, for a stopped server. */
#include "store/meta/postgres.h"
#include "store/meta/sqlite.h"
#include "telemetry/telemetry.h"

#include <stdio.h>

enum { FIRST_MESSAGE = 4 };

static status append(int count, char **arguments, error *err) {
    runtime rt;
    runtime_init(&rt, DEFAULT_MEMORY_BYTES);
    SCOPED(meta_close) meta_store *meta = NULL;
    bool is_url = text_starts_with(arguments[1], "postgres://");
    TRY((is_url ? meta_open_postgres : meta_open_sqlite)(arguments[1], &meta, err));
    SCOPED(peers_close) peers *nodes = NULL;
    TRY(peers_open(&rt, meta, "driver", &nodes, err));
    SCOPED(telemetry_close) telemetry *t = NULL;
    TRY(telemetry_open(&rt, meta, nodes, &t, err));
    for (int i = FIRST_MESSAGE; i < count; i++)
        telemetry_log(t, "us-east-1", arguments[2], arguments[3], arguments[i]);
    return OK;
}

int main(int count, char **arguments) {
    error err = {.text = "usage: append_log DATABASE GROUP STREAM MESSAGE..."};
    if (count > FIRST_MESSAGE && succeeded(append(count, arguments, &err)))
        return 0;
    fprintf(stderr, "%s\n", err.text);
    return 1;
}
