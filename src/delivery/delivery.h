/* delivery.h: channels, which carry a stream's records to a table or a bucket.
 *
 * Promise   Every record that is stored after its channel was made lands exactly once, as rows, in
 *           an object or as dead letters. A fault pauses an ACTIVE channel, which says why and
 *           tries again. A refused call leaves nothing behind.
 * Threads   Any, on any node. Each channel runs on the node that holds its lease, where channels
 *           share a small pool and are served in order of their deadlines.
 * Memory    An idle channel holds no records: the log is its buffer. A busy one works within a
 *           reservation from the runtime's delivery_memory. Results are in `mem`.
 *
 * round.h tells how a delivery works, and docs/formats/channels.md what it stores.
 */
#pragma once
#include "access/access.h"
#include "base/runtime.h"
#include "delivery/channel.h"

typedef struct delivery_service delivery_service;
struct channel_source;

typedef struct {
    runtime *rt;
    const profile *profile;
    struct meta_store *meta;
    struct peers *peers;
    struct object_store *objects;
    struct access_control *access;
    struct telemetry *telemetry; // May be null.
    struct stream_service *streams;
    struct bucket_service *buckets;
    struct registry_service *registry;
    struct catalog_service *catalog;
    struct destinations *destinations;
} delivery_dependencies;

// For work of many steps that is done for someone, who must be allowed each of them.
typedef struct {
    status (*check)(void *context, const char *action, const access_resource *resource, error *err);
    void *context;
} caller_rights;

MUST_USE status delivery_open(const delivery_dependencies *uses, delivery_service **out,
                              error *err);
void delivery_stop(delivery_service *service); // Cuts deliveries short, and hands channels over.
void delivery_close(delivery_service **service);

// *out is the channel as first stored, CREATING. By the time that this returns it is ACTIVE, or
// FAILED if its schema or a bucket is not there, unless a passing fault has delayed that.
MUST_USE status delivery_create(delivery_service *service, const channel_settings *settings,
                                const json_t *tags, arena *mem, channel *out, error *err);
MUST_USE status delivery_describe(delivery_service *service, const char *arn_text, arena *mem,
                                  channel *out, error *err);

typedef struct {
    const int64_t *freshness_seconds; // Null: unchanged.
    destination_kind freshness_of;    // The kind of channel that the caller takes it to be.
    const channel_logging *logging;   // Null: unchanged.
} channel_change;

MUST_USE status delivery_update(delivery_service *service, const char *arn_text,
                                channel_change change, arena *mem, channel *out, error *err);

// What was delivered stays, and the table becomes an ordinary one. What was not is given up.
MUST_USE status delivery_delete(delivery_service *service, const char *arn_text, error *err);

// Up to `limit` channels in order of name, after `after`. A null region means all regions.
MUST_USE status delivery_list(delivery_service *service, const char *region, const char *after,
                              int64_t limit, arena *mem, channel_vec *out, error *err);

// A handle of the caller's own on the channel's source: see stream/source.h.
MUST_USE status delivery_open_source(delivery_service *service, const channel *c,
                                     struct channel_source **out, error *err);

// It runs under a lock: it must be quick, and must not call the service.
typedef void (*flush_done)(void *context, status result, const error *err);

// Delivers now all that these channels' streams have acknowledged, then calls `done`, if given,
// once, on any thread. If a channel cannot, the result is ST_IN_USE with its name and its reason.
void delivery_flush(delivery_service *service, const channel_vec *channels, flush_done done,
                    void *context);
