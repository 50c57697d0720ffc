/* Decides when each table's jobs run, and keeps two runs of one lane off the same table.
 *
 * A table is due a little after its first unseen change. It comes up once more when its time
 * partitions may have gone quiet, and then hourly, since snapshots and files age by themselves.
 * None of this is stored: a server that starts takes every table to have just changed.
 *
 * Every node keeps the whole schedule. A run takes a lease on its table's lane for as long as it
 * lasts: a due one if the lease falls to this node, and a request's as soon as the lease is free.
 */
#include "base/memory.h"
#include "catalog/entries.h"
#include "maintenance/internal.h"

#define IDLE_WAIT_MS 250
#define AFTER_CHANGE_MS (2 * MINUTE_MS)
#define FOLLOW_UP_MS (16 * MINUTE_MS)
#define ROUTINE_MS HOUR_MS
// A commit takes its time before it is stored, so each look overlaps the last.
#define LOOK_OVERLAP_MS MINUTE_MS

enum { LOOK_PAGE = 500, REQUEST_THREADS = 2 };

static const char *const lane_names[LANE_COUNT] = {"table-rewrite", "table-cleanup"};

typedef struct {
    int64_t due_ms;
    bool has_changed; // Since its last run began.
    bool is_held;
    bool was_left; // Its last run was left to another node.
} lane_state;

typedef struct {
    char *id;
    int64_t modified_ms;
    int64_t records_expired_ms;
    lane_state lanes[LANE_COUNT];
} watched_table;

static int64_t now_of(const maintenance_service *service) {
    return clock_now_ms(&service->uses.rt->clock);
}

// Needs the lock.
static watched_table *watch(maintenance_service *service, const char *id) {
    watched_table *table = map_get(&service->tables, slice_text(id));
    if (table)
        return table;
    table = NEW(watched_table);
    table->id = memory_copy_text(id);
    for (lane_kind kind = 0; kind < LANE_COUNT; kind++)
        table->lanes[kind].due_ms = now_of(service) + ROUTINE_MS;
    map_put(&service->tables, slice_text(id), table);
    return table;
}

static void note_modified(maintenance_service *service, const catalog_entry *entry,
                          int64_t not_before_ms) {
    LOCK_SCOPE(&service->lock);
    watched_table *table = watch(service, entry->id);
    if (table->modified_ms == entry->modified_ms)
        return;
    table->modified_ms = entry->modified_ms;
    int64_t changed_ms = MIN(MAX(entry->modified_ms, not_before_ms), now_of(service));
    for (lane_state *state = table->lanes; state < table->lanes + LANE_COUNT; state++) {
        state->due_ms = MIN(state->due_ms, changed_ms + AFTER_CHANGE_MS);
        state->has_changed = true;
    }
}

static status look_for_changes(maintenance_service *service, error *err) {
    int64_t now_ms = now_of(service);
    int64_t since_ms = MIN(service->looked_ms, now_ms) - LOOK_OVERLAP_MS;
    SCOPED(buffer_release) buffer after = {0};
    do {
        SCOPED(arena_release) arena mem = {0};
        page_request request = {.after = buffer_text(&after), .limit = LOOK_PAGE};
        entry_page page;
        TRY(catalog_list_modified(service->uses.catalog, since_ms, request, &mem, &page, err));
        VEC_EACH (entry, &page.entries)
            note_modified(service, entry, service->looked_ms ? 0 : now_ms);
        after.len = 0;
        buffer_append_text(&after, page.next);
    } while (after.len);
    service->looked_ms = now_ms;
    return OK;
}

// Holds the lane of the table that has waited longest. Null if none is due.
static watched_table *take_due(maintenance_service *service, lane_kind kind) {
    LOCK_SCOPE(&service->lock);
    int64_t now_ms = now_of(service);
    watched_table *chosen = NULL;
    MAP_EACH (entry, &service->tables) {
        watched_table *table = entry->value;
        lane_state *state = &table->lanes[kind];
        state->due_ms = MIN(state->due_ms, now_ms + ROUTINE_MS); // The clock may have gone back.
        if (!state->is_held && state->due_ms <= now_ms &&
            (!chosen || state->due_ms < chosen->lanes[kind].due_ms))
            chosen = table;
    }
    if (chosen) {
        lane_state *state = &chosen->lanes[kind];
        int64_t wait_ms = state->has_changed ? FOLLOW_UP_MS : ROUTINE_MS;
        *state = (lane_state){.due_ms = now_ms + wait_ms, .is_held = true};
    }
    return chosen;
}

static bool is_held(const watched_table *table) {
    return table->lanes[LANE_REWRITE].is_held || table->lanes[LANE_CLEANUP].is_held;
}

static void watched_table_free(watched_table *table) {
    memory_free(table->id);
    memory_free(table);
}

static const char *lease_of(const char *table_id, lane_kind kind, arena *mem) {
    return arena_format(mem, "%s/%s", lane_names[kind], table_id);
}

typedef enum { RUN_DONE, RUN_HAS_MORE, RUN_LEFT, RUN_TABLE_GONE } run_end;

static void give_back(maintenance_service *service, watched_table *table, lane_kind kind,
                      run_end end) {
    SCOPED(arena_release) arena mem = {0};
    lease_release(service->uses.peers, lease_of(table->id, kind, &mem));
    LOCK_SCOPE(&service->lock);
    table->lanes[kind].is_held = false;
    table->lanes[kind].was_left = end == RUN_LEFT;
    if (end == RUN_HAS_MORE)
        table->lanes[kind].due_ms = now_of(service);
    if (end == RUN_TABLE_GONE && !is_held(table))
        watched_table_free(map_remove(&service->tables, slice_text(table->id)));
    condition_broadcast(&service->freed);
}

// A node that has gone may not have done the runs that were left to it.
static void hear_of_peers(void *context, const char *released_lease) {
    maintenance_service *service = context;
    if (released_lease && *released_lease)
        return;
    LOCK_SCOPE(&service->lock);
    int64_t soon_ms = now_of(service) + AFTER_CHANGE_MS;
    MAP_EACH (entry, &service->tables) {
        watched_table *table = entry->value;
        for (lane_state *state = table->lanes; state < table->lanes + LANE_COUNT; state++)
            state->due_ms = state->was_left ? MIN(state->due_ms, soon_ms) : state->due_ms;
    }
}

// Rows age all the time, so expiring them at every run would rewrite the same file over and over.
static bool take_turn_to_expire_records(watched_table *table, int64_t now_ms) {
    int64_t since_ms = now_ms - table->records_expired_ms;
    if (since_ms >= 0 && since_ms < ROUTINE_MS)
        return false;
    table->records_expired_ms = now_ms;
    return true;
}

static status visit_if_leased(maintenance_service *service, watched_table *table, lane_kind kind,
                              run_end *end, error *err) {
    SCOPED(arena_release) arena mem = {0};
    catalog_entry entry;
    status found = catalog_get_table_by_id(service->uses.catalog, table->id, &mem, &entry, err);
    *end = found.code == ST_NOT_FOUND ? RUN_TABLE_GONE : RUN_LEFT;
    if (failed(found))
        return found.code == ST_NOT_FOUND ? OK : found;
    bool is_leased;
    TRY(lease_claim(service->uses.peers, lease_of(table->id, kind, &mem), &is_leased, err));
    if (!is_leased)
        return OK;
    table_visit visit = {service, &entry};
    visit.expires_records =
        kind == LANE_REWRITE && take_turn_to_expire_records(table, now_of(service));
    status result = visit_lane(&visit, kind, err);
    *end = visit.has_more ? RUN_HAS_MORE : RUN_DONE;
    return result;
}

static void run_due(maintenance_service *service, watched_table *table, lane_kind kind) {
    run_end end;
    error err;
    status result = visit_if_leased(service, table, kind, &end, &err);
    if (failed(result) && result.code != ST_CANCELLED)
        LOG_WARNING(&service->uses.rt->log, "cannot maintain table %s: %s", table->id, err.text);
    give_back(service, table, kind, end);
}

static status keep_house(maintenance_service *service, error *err) {
    TRY(look_for_changes(service, err));
    int64_t since_ms = now_of(service) - service->tidied_ms;
    if (since_ms >= 0 && since_ms < ROUTINE_MS)
        return OK;
    service->tidied_ms = now_of(service);
    return store_tidy(service, err);
}

static int64_t tick(void *argument) {
    const lane *l = argument;
    maintenance_service *service = l->service;
    error err;
    if (service->is_stopping)
        return HOUR_MS;
    if (l->kind == LANE_CLEANUP && failed(keep_house(service, &err))) {
        LOG_WARNING(&service->uses.rt->log, "cannot look for tables to maintain: %s", err.text);
        return 10 * SECOND_MS;
    }
    watched_table *table = take_due(service, l->kind);
    if (!table)
        return IDLE_WAIT_MS;
    run_due(service, table, l->kind);
    return 0;
}

typedef struct {
    task task;
    maintenance_service *service;
    maintenance_request request;
} queued_request;

// Takes the lanes one by one, so that a table whose lanes are never both free cannot starve this.
static watched_table *take_all_lanes(maintenance_service *service, const char *id) {
    LOCK_SCOPE(&service->lock);
    for (lane_kind kind = 0; kind < LANE_COUNT; kind++) {
        while (watch(service, id)->lanes[kind].is_held)
            condition_wait(&service->freed, &service->lock);
        watch(service, id)->lanes[kind].is_held = true;
    }
    return watch(service, id);
}

static status await_leases(maintenance_service *service, const char *table_id, error *err) {
    SCOPED(arena_release) arena mem = {0};
    for (lane_kind kind = 0; kind < LANE_COUNT; kind++) {
        const char *lease = lease_of(table_id, kind, &mem);
        for (bool is_leased = false; !is_leased;) {
            if (service->is_stopping)
                return fail(err, ST_CANCELLED, "the server is stopping");
            TRY(lease_await(service->uses.peers, lease, IDLE_WAIT_MS, &is_leased, err));
        }
    }
    return OK;
}

static void run_request(void *argument) {
    SCOPED(memory_release) queued_request *queued = argument;
    maintenance_service *service = queued->service;
    const maintenance_request *request = &queued->request;
    watched_table *table = take_all_lanes(service, request->table->id);
    table_visit visit = {service, request->table, request, .expires_records = true};
    error err;
    status result = await_leases(service, table->id, &err);
    if (succeeded(result))
        result = visit_for_request(&visit, &err);
    for (lane_kind kind = 0; kind < LANE_COUNT; kind++)
        give_back(service, table, kind, RUN_DONE);
    request->done(request->context, result, &err);
}

void maintenance_submit(maintenance_service *service, const maintenance_request *request) {
    queued_request *queued = NEW(queued_request);
    *queued = (queued_request){{run_request, queued}, service, *request};
    pool_submit(service->requests, &queued->task);
}

status maintenance_open(const maintenance_dependencies *uses, maintenance_service **out,
                        error *err) {
    TRY(store_migrate(uses->meta, err));
    maintenance_service *service = NEW(maintenance_service);
    service->uses = *uses;
    service->of_peers = (peer_listener){PEERS_CHANGED, hear_of_peers, service};
    peers_listen(uses->peers, &service->of_peers);
    service->requests = pool_open("table-request", REQUEST_THREADS);
    for (lane_kind kind = 0; kind < LANE_COUNT; kind++) {
        service->lanes[kind] = (lane){service, kind};
        service->lanes[kind].ticker = ticker_open(lane_names[kind], tick, &service->lanes[kind]);
    }
    *out = service;
    return OK;
}

void maintenance_stop(maintenance_service *service) {
    service->is_stopping = true;
}

static void finish(maintenance_service *service) {
    maintenance_stop(service);
    peers_stop_listening(service->uses.peers, &service->of_peers);
    pool_close(&service->requests);
    for (lane_kind kind = 0; kind < LANE_COUNT; kind++)
        ticker_close(&service->lanes[kind].ticker);
    MAP_EACH (entry, &service->tables)
        watched_table_free(entry->value);
    map_release(&service->tables);
    metrics_close(service);
}

void maintenance_close(maintenance_service **service) {
    if (*service)
        finish(*service);
    memory_release(service);
}
