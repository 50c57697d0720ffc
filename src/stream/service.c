#include "base/memory.h"
#include "stream/internal.h"
#include "stream/receipts.h"

enum { REROUTING_THREADS = 2 };

static const char *const migrations[] = {
    "CREATE TABLE streams ("
    "  id BIGINT PRIMARY KEY,"
    "  arn TEXT NOT NULL UNIQUE,"
    "  region TEXT NOT NULL,"
    "  name TEXT NOT NULL,"
    "  created_ms BIGINT NOT NULL,"
    "  is_on_demand BIGINT NOT NULL DEFAULT 0,"
    "  places_records BIGINT NOT NULL DEFAULT 0,"
    "  retention_hours BIGINT NOT NULL DEFAULT 0,"
    "  max_record_kib BIGINT NOT NULL DEFAULT 0,"
    "  warm_mibps BIGINT NOT NULL DEFAULT 0,"
    "  shard_metrics BIGINT NOT NULL DEFAULT 0,"
    "  UNIQUE (region, name));"
    "CREATE INDEX streams_by_mode ON streams (region, is_on_demand);"
    "CREATE TABLE stream_shards ("
    "  stream_id BIGINT NOT NULL REFERENCES streams (id) ON DELETE CASCADE,"
    "  number BIGINT NOT NULL,"
    "  parent BIGINT,"
    "  adjacent_parent BIGINT,"
    "  first_hash TEXT NOT NULL,"
    "  last_hash TEXT NOT NULL,"
    "  start_position BIGINT NOT NULL,"
    "  end_position BIGINT,"
    "  created_ms BIGINT NOT NULL,"
    "  closed_ms BIGINT,"
    "  PRIMARY KEY (stream_id, number));"
    "CREATE TABLE stream_consumers ("
    "  stream_id BIGINT NOT NULL REFERENCES streams (id) ON DELETE CASCADE,"
    "  name TEXT NOT NULL,"
    "  arn TEXT NOT NULL UNIQUE,"
    "  created_ms BIGINT NOT NULL,"
    "  PRIMARY KEY (stream_id, name));"
    "CREATE TABLE stream_holds ("
    "  channel_arn TEXT PRIMARY KEY,"
    "  stream_id BIGINT NOT NULL REFERENCES streams (id));"
    "CREATE INDEX stream_holds_by_stream ON stream_holds (stream_id);"
    "CREATE TABLE stream_changes ("
    "  stream_id BIGINT NOT NULL REFERENCES streams (id) ON DELETE CASCADE,"
    "  what TEXT NOT NULL,"
    "  at_ms BIGINT NOT NULL);"
    "CREATE INDEX stream_changes_by_stream ON stream_changes (stream_id);"
    "CREATE TABLE stream_commitments ("
    "  region TEXT PRIMARY KEY,"
    "  started_ms BIGINT NOT NULL,"
    "  ends_ms BIGINT NOT NULL);"
    // Deleted streams whose logs may still be there.
    "CREATE TABLE stream_remains (id BIGINT PRIMARY KEY);",

    "ALTER TABLE streams ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;"
    // The rest is written only in a cluster.
    "ALTER TABLE stream_holds ADD COLUMN released_position BIGINT NOT NULL DEFAULT 0;"
    "CREATE TABLE stream_subscriptions ("
    "  consumer_arn TEXT NOT NULL REFERENCES stream_consumers (arn) ON DELETE CASCADE,"
    "  shard BIGINT NOT NULL,"
    "  token BIGINT NOT NULL,"
    "  opened_ms BIGINT NOT NULL,"
    "  PRIMARY KEY (consumer_arn, shard));"
    "CREATE TABLE stream_loads ("
    "  stream_id BIGINT NOT NULL REFERENCES streams (id) ON DELETE CASCADE,"
    "  shard BIGINT NOT NULL,"
    "  node TEXT NOT NULL,"
    "  lower_bytes BIGINT NOT NULL,"
    "  upper_bytes BIGINT NOT NULL,"
    "  at_ms BIGINT NOT NULL,"
    "  PRIMARY KEY (stream_id, shard, node));",
    NULL,
};

status streams_open(const stream_dependencies *uses, stream_service **out, error *err) {
    TRY(meta_migrate(uses->meta, "streams", migrations, err));
    TRY(receipts_migrate(uses->meta, err));
    stream_service *service = NEW(stream_service);
    service->uses = *uses;
    service->rerouters = pool_open("reroute", REROUTING_THREADS);
    service->subscriptions_listener =
        (peer_listener){SUBSCRIPTION_TOPIC, subscriptions_hear, service};
    peers_listen(uses->peers, &service->subscriptions_listener);
    service->last_upkeep_ms = clock_now_ms(&uses->rt->clock);
    service->upkeep = ticker_open("streams", streams_upkeep, service);
    *out = service;
    return OK;
}

void streams_close(stream_service **service) {
    stream_service *closing = *service;
    if (!closing)
        return;
    closing->is_closing = true;
    peers_stop_listening(closing->uses.peers, &closing->subscriptions_listener);
    ticker_close(&closing->upkeep);
    pool_close(&closing->rerouters);
    MAP_EACH (entry, &closing->streams) {
        stream *s = entry->value;
        stream_release(&s);
    }
    MAP_EACH (entry, &closing->paces)
        memory_free(entry->value);
    map_release(&closing->streams);
    map_release(&closing->paces);
    memory_free(closing);
    *service = NULL;
}
