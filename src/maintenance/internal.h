/* internal.h: what the files of the maintenance service share. */
#pragma once
#include "base/map.h"
#include "base/pool.h"
#include "delivery/delivery.h"
#include "maintenance/job.h"
#include "maintenance/maintenance.h"
#include "store/meta/peers.h"
#include "telemetry/telemetry.h"

// Jobs run in two lanes, so that a long rewrite does not let any table's metadata pile up.
typedef enum { LANE_REWRITE, LANE_CLEANUP, LANE_COUNT } lane_kind;

typedef struct {
    maintenance_service *service;
    lane_kind kind;
    ticker *ticker;
} lane;

struct maintenance_service {
    maintenance_dependencies uses;
    _Atomic bool is_stopping;
    lane lanes[LANE_COUNT];
    pool *requests;
    peer_listener of_peers;

    mutex lock;
    condition freed; // A table's lane has come free.
    map tables;      // By id: see scheduler.c.
    int64_t looked_ms;
    int64_t tidied_ms;

    mutex metrics_lock;
    map metrics; // By region, job and name.
};

// store.c

MUST_USE status store_migrate(meta_store *meta, error *err);
MUST_USE status store_settings(maintenance_service *service, const catalog_entry *table,
                               maintenance_settings *out, error *err);
MUST_USE status store_outcome(maintenance_service *service, const catalog_entry *table,
                              job_kind kind, const json_t *outcome, error *err);
// Removes what is kept for tables and table buckets that no longer exist.
MUST_USE status store_tidy(maintenance_service *service, error *err);

// runs.c

// One table, for as long as some of its lanes are held.
typedef struct {
    maintenance_service *service;
    const catalog_entry *entry;
    const maintenance_request *request; // Null unless someone asked for this.
    bool expires_records;
    bool has_more;
} table_visit;

MUST_USE status visit_lane(table_visit *visit, lane_kind kind, error *err);
MUST_USE status visit_for_request(table_visit *visit, error *err);
void metrics_close(maintenance_service *service);

// feeds.c

// The channels that have delivered to the table, and still exist.
MUST_USE status feeds_find(maintenance_service *service, const table_metadata *m, arena *mem,
                           channel_vec *out, error *err);
// Fails if main lacks the last commit of one of them: new snapshots could hide that from it.
MUST_USE status feeds_check(const table_metadata *m, const channel_vec *feeds, error *err);
MUST_USE status roll_back(const table_visit *visit, job *j, const channel_vec *feeds, error *err);
