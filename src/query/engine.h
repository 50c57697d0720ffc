/* engine.h: DuckDB in a sandbox, for one query.
 *
 * Promise   Before it is given any of a user's text, DuckDB has been told to reach nothing but S3
 *           and the catalog, both through the gateway, and its settings have been locked.
 * Failure   DuckDB's own errors are ST_INVALID, of kind "Engine". After any failure, only closing
 *           is left.
 * Threads   One at a time. The thread that opens an engine must outlive it.
 */
#pragma once
#include "base/stream_io.h"
#include "query/gateway.h"

typedef struct engine engine;

typedef struct {
    const char *directory; // As scripts/install-sql leaves it.
    size_t memory_bytes;
} engine_options;

// Asked several times a second while DuckDB works. A failure ends the work.
typedef struct {
    status (*check)(void *context, error *err);
    void *context;
} engine_watch;

// Returns while DuckDB is still loading. ST_UNAVAILABLE, saying how to install it, if it is
// missing.
MUST_USE status engine_open(const runtime *rt, const engine_options *options,
                            const query_gateway *gateway, engine **out, error *err);
bool engine_is_alive(engine *e);
void engine_close(engine **e); // Kills it.

// The statements that are to run next, each ending with ";\n". They must print nothing.
buffer *engine_script(engine *e);
void engine_sign_in(engine *e, const access_keys *keys, const char *region, engine_watch watch);

// Runs the script and then a query that gives one row, which *out has as a JSON object.
MUST_USE status engine_ask(engine *e, const char *query, arena *mem, json_t **out, error *err);

// Each of these ends DuckDB. The first gives the rows as Athena's CSV, without a header.
MUST_USE status engine_select(engine *e, const char *query, const byte_sink *to, error *err);
MUST_USE status engine_change(engine *e, const char *statement, int64_t *row_count, error *err);
