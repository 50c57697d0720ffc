/* rest_client_private.h: what the files of the REST catalog's client share. */
#pragma once
#include "base/map.h"
#include "base/sync.h"
#include "catalog/rest_client.h"

typedef struct {
    catalog_client base;
    arena mem;
    rest_client_options options;
    credentials *token;   // For OAuth2. The token is the `secret`.
    const char *root_url; // Up to "/v1", and the catalog's prefix once that is known.
    const json_t *defaults;
    const json_t *overrides;

    mutex lock;
    map storages; // By table UUID. They last as long as the client.
} rest_client;

typedef struct {
    const char *method;
    const char *path; // Escaped, below the root; it may end with a query.
    const json_t *body;
    bool is_repeatable;
} rest_call;

// A change that may have happened is ST_UNKNOWN_OUTCOME. `answer` may be null. Its "metadata" has
// only "location" and "table-uuid", and the whole of it unparsed as "text".
MUST_USE status rest_send(rest_client *c, const rest_call *call, arena *mem, json_t **answer,
                          error *err);
credentials *rest_token_open(rest_client *c);

// Null if no reply has told the client yet how to reach this table's files.
object_store *rest_storage_find(rest_client *c, const char *uuid);
// `reply` is a LoadTableResult, and `path` is where another can be had.
MUST_USE status rest_storage_open(rest_client *c, const char *path, const json_t *reply,
                                  object_store **out, error *err);
void rest_storages_close(rest_client *c);
