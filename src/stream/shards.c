#include "stream/internal.h"

#include <stdlib.h>

uint128 even_last_hash(int64_t index, int64_t count) {
    if (index == count - 1)
        return HASH_KEY_MAX;
    // 2^128 / count, rounded down, without the 129th bit.
    uint128 width = (HASH_KEY_MAX - (uint128)(count - 1)) / (uint128)count + 1;
    return width * (uint128)(index + 1) - 1;
}

static int compare_routes(const void *a, const void *b) {
    uint128 left = ((const shard_route *)a)->last_hash;
    uint128 right = ((const shard_route *)b)->last_hash;
    return (left > right) - (left < right);
}

static void list_routes(const live_shards *shards, shard_routes *out) {
    out->len = 0;
    VEC_EACH (live, shards) {
        if (!live->shard.is_closed)
            VEC_PUSH(out, (shard_route){live->shard.last_hash, live});
    }
    VEC_SORT(out, compare_routes);
}

void stream_adopt_shards(stream *s, live_shards *shards) {
    VEC_EACH (live, shards) {
        const live_shard *before = s->shards.len ? stream_live_shard(s, live->shard.number) : NULL;
        if (before)
            live->traffic = before->traffic;
    }
    vec_release(&s->shards);
    s->shards = *shards;
    *shards = (live_shards){0};
    list_routes(&s->shards, &s->routes);
}

static bool cover_all_keys(const live_shards *shards) {
    SCOPED(vec_release) shard_routes routes = {0};
    list_routes(shards, &routes);
    uint128 next = 0;
    VEC_EACH (route, &routes) {
        if (route->to->shard.first_hash != next)
            return false;
        next = route->last_hash + 1;
    }
    return routes.len > 0 && next == 0;
}

static uint32_t row_shard(const meta_row *row, size_t column) {
    return row_is_null(row, column) ? NO_SHARD : (uint32_t)row_int(row, column);
}

status shards_load(meta_txn *txn, const stream_identity *of, live_shards *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("SELECT number, parent, adjacent_parent, first_hash, last_hash,"
                       " start_position, end_position, created_ms, closed_ms"
                       " FROM stream_shards WHERE stream_id = $1 ORDER BY number",
                       of->id),
                   &mem, &rows, err));
    bool is_sound = true;
    VEC_EACH (row, &rows) {
        shard loaded = {
            .number = row_shard(row, 0),
            .parents = {row_shard(row, 1), row_shard(row, 2)},
            .start = (uint64_t)row_int(row, 5),
            .end = (uint64_t)row_int(row, 6),
            .created_ms = row_int(row, 7),
            .closed_ms = row_int(row, 8),
            .is_closed = !row_is_null(row, 8),
        };
        is_sound = is_sound && hash_key_parse(slice_text(row_text(row, 3)), &loaded.first_hash) &&
                   hash_key_parse(slice_text(row_text(row, 4)), &loaded.last_hash);
        VEC_PUSH(out, (live_shard){.shard = loaded});
    }
    if (!is_sound || !cover_all_keys(out))
        return fail(err, ST_CORRUPT, "The stored shards of stream %s do not cover all hash keys.",
                    of->name);
    return OK;
}

static meta_value int_if(bool is_present, int64_t value) {
    return is_present ? meta_int(value) : meta_null();
}

status shard_store(meta_txn *txn, int64_t stream_id, const shard *stored, error *err) {
    number_text first_hash = hash_key_to_text(stored->first_hash);
    number_text last_hash = hash_key_to_text(stored->last_hash);
    meta_value parent = int_if(stored->parents[0] != NO_SHARD, stored->parents[0]);
    meta_value adjacent = int_if(stored->parents[1] != NO_SHARD, stored->parents[1]);
    meta_value end = int_if(stored->is_closed, (int64_t)stored->end);
    meta_value closed_ms = int_if(stored->is_closed, stored->closed_ms);
    return meta_run(txn,
                    SQL("INSERT INTO stream_shards VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)"
                        " ON CONFLICT (stream_id, number)"
                        " DO UPDATE SET end_position = $8, closed_ms = $10",
                        stream_id, stored->number, parent, adjacent, first_hash.text,
                        last_hash.text, stored->start, end, stored->created_ms, closed_ms),
                    err);
}

static int compare_number(const void *number, const void *live) {
    uint32_t left = *(const uint32_t *)number;
    uint32_t right = ((const live_shard *)live)->shard.number;
    return (left > right) - (left < right);
}

live_shard *stream_live_shard(stream *s, uint32_t number) {
    return bsearch(&number, s->shards.items, s->shards.len, sizeof(live_shard), compare_number);
}

int64_t stream_horizon_ms(const stream *s) {
    return stream_now_ms(s) - s->settings.retention_hours * HOUR_MS;
}

// At the very moment of a resharding the parents count, and their children do not.
static bool passes(const shard *candidate, shard_filter filter, int64_t time_ms) {
    if (candidate->is_closed && (filter == SHARDS_OPEN || candidate->closed_ms < time_ms))
        return false;
    return filter != SHARDS_AT_TIME || candidate->parents[0] == NO_SHARD ||
           candidate->created_ms < time_ms;
}

void stream_list_shards(stream *s, shard_filter filter, int64_t time_ms, arena *mem,
                        shard_vec *out) {
    LOCK_SCOPE(&s->lock);
    int64_t horizon_ms = stream_horizon_ms(s);
    VEC_EACH (live, &s->shards) {
        if (passes(&live->shard, filter, MAX(time_ms, horizon_ms)))
            VEC_PUSH_IN(mem, out, live->shard);
    }
}

void stream_list_children(stream *s, uint32_t parent, arena *mem, shard_vec *out) {
    LOCK_SCOPE(&s->lock);
    VEC_EACH (live, &s->shards) {
        if (live->shard.parents[0] == parent || live->shard.parents[1] == parent)
            VEC_PUSH_IN(mem, out, live->shard);
    }
}

size_t stream_count_open_shards(stream *s) {
    LOCK_SCOPE(&s->lock);
    return s->routes.len;
}

status shard_not_found(const char *id, const char *stream_name, const char *account, error *err) {
    return fail(err, ST_NOT_FOUND, "Shard %s in stream %s under account %s does not exist", id,
                stream_name, account);
}

status stream_find_shard(stream *s, const char *id, shard *out, error *err) {
    LOCK_SCOPE(&s->lock);
    uint32_t number;
    const live_shard *live = shard_id_parse(id, &number) ? stream_live_shard(s, number) : NULL;
    if (!live || s->is_deleted)
        return shard_not_found(id, s->identity.name, stream_account(s), err);
    *out = live->shard;
    return OK;
}
