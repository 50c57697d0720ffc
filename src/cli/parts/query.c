#include "api/athena/athena.h"
#include "api/athena/gateway.h"
#include "base/memory.h"
#include "cli/assembly.h"
#include "query/queries.h"

#include <stdlib.h>

#define LEAST_QUERY_MEMORY_BYTES (64 * MIB)
enum { MAX_TIMEOUT_S = 3000, MAX_CONCURRENCY = 64 }; // A query's keys last an hour.

// Where scripts/install-sql puts it.
static const char *default_directory(arena *mem) {
    const char *tools = getenv("CALVE_TOOLS");
    const char *cache = getenv("XDG_CACHE_HOME");
    if (tools && *tools)
        return arena_format(mem, "%s/duckdb", tools);
    if (cache && *cache)
        return arena_format(mem, "%s/calve/duckdb", cache);
    return arena_format(mem, "%s/.cache/calve/duckdb", getenv("HOME") ?: "");
}

static status read_flags(invocation *in, query_options *options, error *err) {
    options->engine.directory = flag_text(in, "duckdb") ?: default_directory(&in->mem);
    TRY(flag_size(in, "query-memory", &options->engine.memory_bytes, err));
    if (options->engine.memory_bytes < LEAST_QUERY_MEMORY_BYTES)
        return fail(err, ST_INVALID, "--query-memory must be at least 64MiB");
    int64_t timeout_s = 0;
    int64_t concurrency = 0;
    TRY(flag_int(in, "query-timeout", 1, MAX_TIMEOUT_S, &timeout_s, err));
    TRY(flag_int(in, "query-concurrency", 1, MAX_CONCURRENCY, &concurrency, err));
    options->timeout_ms = timeout_s * SECOND_MS;
    options->concurrency = (size_t)concurrency;
    return OK;
}

static status open_queries(server *s, error *err) {
    services *all = &s->services;
    api_vec apis = assembly_apis(&s->invocation->mem);
    gateway_backing *backing = ARENA_NEW(&s->invocation->mem, gateway_backing);
    *backing = (gateway_backing){all, apis.items, apis.len};
    query_options options = {
        .rt = all->rt,
        .profile = all->profile,
        .meta = all->meta,
        .nodes = all->peers,
        .objects = all->objects,
        .access = all->access,
        .buckets = all->buckets,
        .gateways = gateways_backed_by(backing),
    };
    TRY(read_flags(s->invocation, &options, err));
    return queries_open(&options, &all->queries, err);
}

static void drain_queries(server *s) {
    queries_stop(s->services.queries);
}

static void close_queries(server *s) {
    queries_close(&s->services.queries);
}

const server_part query_part = {
    .stage = STAGE_UPKEEP,
    .open = open_queries,
    .drain = drain_queries,
    .close = close_queries,
    .apis = APIS(&athena_api),
};
