// Finding the hot shards of an on-demand stream, by the load that all nodes have put on them.
#include "stream/internal.h"

#define HOT_BYTES_PER_MINUTE (500 * (uint64_t)MINUTE_MS)

// Nodes report once a minute, each at its own second.
#define REPORT_LIFE_MS (90 * SECOND_MS)

// Loads that all nodes leave unreported add up to no more than this part of a hot one.
enum { UNREPORTED_PART = 8 };

typedef struct {
    uint32_t number;
    uint64_t halves[2]; // Bytes a minute, in each half of its range.
} shard_load;

typedef VEC(shard_load) shard_loads;

static void take_loads(stream *s, int64_t elapsed_ms, uint64_t least_bytes, shard_loads *out) {
    LOCK_SCOPE(&s->lock);
    VEC_EACH (route, &s->routes) {
        shard_load load = {.number = route->to->shard.number};
        uint64_t *half_bytes = route->to->traffic.half_bytes;
        for (size_t i = 0; i < 2; i++) {
            load.halves[i] =
                (half_bytes[i] * MINUTE_MS + (uint64_t)elapsed_ms - 1) / (uint64_t)elapsed_ms;
            half_bytes[i] = 0;
        }
        if (s->settings.is_on_demand && load.halves[0] + load.halves[1] >= least_bytes)
            VEC_PUSH(out, load);
    }
}

static status report(const stream *s, meta_txn *txn, const shard_loads *loads, error *err) {
    const char *node = peers_self(s->service->uses.peers);
    int64_t now_ms = stream_now_ms(s);
    TRY(meta_run(txn,
                 SQL("DELETE FROM stream_loads WHERE stream_id = $1"
                     " AND (node = $2 OR abs(at_ms - $3) > $4)",
                     s->identity.id, node, now_ms, REPORT_LIFE_MS),
                 err));
    VEC_EACH (load, loads)
        TRY(meta_run(txn,
                     SQL("INSERT INTO stream_loads VALUES ($1, $2, $3, $4, $5, $6)", s->identity.id,
                         load->number, node, load->halves[0], load->halves[1], now_ms),
                     err));
    return OK;
}

// Reports come one after another, so the last node to make its own sees them all.
static status add_other_nodes(const stream *s, shard_loads *loads, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    meta_rows sums;
    TRY(meta_begin_write(s->service->uses.meta, &txn, err));
    TRY(report(s, txn, loads, err));
    TRY(meta_query(txn,
                   SQL("SELECT shard, CAST(sum(lower_bytes) AS BIGINT),"
                       " CAST(sum(upper_bytes) AS BIGINT)"
                       " FROM stream_loads WHERE stream_id = $1 GROUP BY shard ORDER BY shard",
                       s->identity.id),
                   &mem, &sums, err));
    loads->len = 0;
    VEC_EACH (row, &sums)
        VEC_PUSH(loads, (shard_load){(uint32_t)row_int(row, 0),
                                     {(uint64_t)row_int(row, 1), (uint64_t)row_int(row, 2)}});
    return meta_commit(txn, err);
}

// Halving a shard whose load falls on one half, as that of a single key does, would not help.
static bool is_hot(const shard_load *load) {
    const uint64_t *halves = load->halves;
    return halves[0] > 0 && halves[1] > 0 && halves[0] + halves[1] > HOT_BYTES_PER_MINUTE;
}

status stream_split_hot_shards(stream *s, int64_t elapsed_ms, error *err) {
    size_t nodes = peers_count(s->service->uses.peers);
    SCOPED(vec_release) shard_loads loads = {0};
    take_loads(s, elapsed_ms, HOT_BYTES_PER_MINUTE / UNREPORTED_PART / nodes, &loads);
    if (nodes > 1 && loads.len > 0)
        TRY(add_other_nodes(s, &loads, err));
    SCOPED(vec_release) shard_numbers hot = {0};
    VEC_EACH (load, &loads) {
        if (is_hot(load))
            VEC_PUSH(&hot, load->number);
    }
    return stream_halve(s, &hot, err);
}
