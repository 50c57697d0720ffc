/* destinations.h: named places outside this server that channels deliver to, with their keys.
 *
 * Settings are those of remote.h. The server's own AWS keys serve a destination that has none, but
 * only if it names no address, so that they go nowhere but to AWS. The outside logs that pipelines
 * read are stored here too, since they need the same care.
 *
 * Promise   No call returns a secret.
 * Failure   An unknown name is ST_NOT_FOUND, a taken one ST_EXISTS, and bad settings ST_INVALID.
 * Threads   Any.
 */
#pragma once
#include "base/runtime.h"
#include "catalog/remote.h"
#include "store/meta/meta.h"

typedef struct destinations destinations;

typedef struct {
    const char *name;
    remote_kind kind;
    const char *bucket;    // For REMOTE_BUCKET.
    json_t *settings;      // Without the secrets.
    text_vec secret_names; // Of the secrets that are stored.
} destination_info;

typedef VEC(destination_info) destination_info_vec;

MUST_USE status destinations_open(meta_store *meta, destinations **out, error *err);
void destinations_cancel(destinations *d); // For stopping: makes calls to them fail soon.
void destinations_close(destinations **d); // Clears *d and accepts a null one.

MUST_USE status destinations_add(destinations *d, const char *name, const json_t *settings,
                                 error *err);
// A string sets a setting and an empty one removes it. The others stay, secrets too, but an OAuth2
// secret must be given again for a new address, since it would be sent there.
MUST_USE status destinations_edit(destinations *d, const char *name, const json_t *changes,
                                  error *err);
MUST_USE status destinations_remove(destinations *d, const char *name, error *err);
MUST_USE status destinations_get(destinations *d, const char *name, arena *mem,
                                 destination_info *out, error *err);
MUST_USE status destinations_list(destinations *d, arena *mem, destination_info_vec *out,
                                  error *err);

// Each connects with the settings as they now are, and is ST_INVALID for the other kind. The result
// is closed when `mem` is released, which must be before `d` is closed.
MUST_USE status destinations_reach_catalog(destinations *d, const char *name, arena *mem,
                                           catalog_client **out, error *err);
MUST_USE status destinations_reach_bucket(destinations *d, const char *name, arena *mem,
                                          object_store **out, const char **bucket, error *err);

// See stream/outside/outside.h. It must be closed before `d`.
struct channel_source *destinations_open_source(destinations *d, const char *name, runtime *rt);

// See remote_probe. A source's shards are counted.
MUST_USE status destinations_probe(destinations *d, const char *name, runtime *rt, arena *mem,
                                   const char **finding, error *err);
