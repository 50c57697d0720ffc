#include "delivery/round.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "delivery/channel_store.h"
#include "delivery/dead_letters.h"
#include "delivery/remote.h"
#include "delivery/role.h"
#include "format/json/unpack.h"

// A round can end only between runs. They start small, in case every row is a partition of its own.
#define FIRST_RUN_BYTES (32 * KIB)
#define MAX_RUN_BYTES MIB
// A backlog goes in rounds of about a second each, so that other channels get their turns.
#define ROUND_BYTES (256 * MIB)

enum { MAX_RUNS = 1024 }; // For records that are nearly empty.
enum { ROOM_POLL_MS = 10, ROOM_PATIENCE_MS = 30000 };

#define NO_ROOM "Other deliveries hold the memory that a large record needs. Raise --memory."

// Removals come last, so that a dead letter that is still one is never out of sight.
static status publish(delivery_round *r, const position *committed, error *err) {
    VEC_EACH (entry, &committed->outbox) {
        uint64_t bytes = 0;
        if (entry->id)
            TRY(outbox_publish(r->uses, &r->channel, entry, &bytes, err));
        if (bytes && entry->dead_letters) {
            r->tally.published_dead_letters += (uint64_t)entry->dead_letters;
        } else if (bytes) {
            r->tally.published_bytes += bytes;
            r->tally.published_objects++;
        }
    }
    VEC_EACH (entry, &committed->outbox) {
        if (!entry->id)
            TRY(object_delete(r->uses->objects, dead_letter_object(&r->channel, entry->key), err));
    }
    r->settled = committed;
    return r->source ? source_release(r->source, committed->place, err) : OK;
}

static status open_round(delivery_round *r, error *err) {
    const destination *to = destination_of(&r->channel);
    TRY(to->open(r, err));
    TRY(to->locate(r, err));
    return role_may_log(r->uses, &r->channel, err);
}

static status settle(delivery_round *r, error *err) {
    TRY(open_round(r, err));
    return publish(r, &r->start, err);
}

status round_catch_up(delivery_round *r, error *err) {
    channel now;
    TRY(channel_read(r->uses, r->channel.id, &r->mem, &now, err));
    r->channel.position = now.position;
    TRY(destination_of(&r->channel)->locate(r, err));
    return publish(r, &r->start, err);
}

// Afterwards the round is like any other. It has staged nothing yet, which a sweep could take.
static status take_turn(delivery_round *r, error *err) {
    const destination *to = destination_of(&r->channel);
    round_ahead ahead = r->ahead;
    r->ahead = (round_ahead){0};
    if (to->store)
        TRY(to->store(r, err));
    TRY(ahead.await_turn(r, ahead.context, err));
    TRY(round_catch_up(r, err));
    return json_equal(r->start.place, ahead.from) ? OK : round_overtaken(err);
}

// A registry's header is one more layer of packing. More than the whole budget means all of it.
static size_t need_with_large_records(const delivery_round *r) {
    size_t layers = r->channel.settings.format == RECORDS_GSR_JSON ? 2 : 1;
    size_t need_bytes = r->memory_bytes + (layers * RECORD_MAX_UNPACKED_BYTES);
    return MIN(need_bytes, r->uses->rt->delivery_memory.limit_bytes);
}

bool round_before_large(void *round) {
    delivery_round *r = round;
    size_t need_bytes = need_with_large_records(r);
    if (r->memory->bytes >= need_bytes)
        return true;
    reservation more;
    if (budget_reserve(r->memory->from, need_bytes - r->memory->bytes, 0, &more)) {
        r->memory->bytes += more.bytes;
        return true;
    }
    if (succeeded(r->trouble)) {
        r->lacks_room = true;
        r->trouble = fail(r->err, ST_THROTTLED, NO_ROOM);
    }
    return false;
}

// It holds nothing while it queues. Then it overdraws, so that no new round can slip in first.
static status await_room(delivery_round *r, error *err) {
    budget *share = r->memory->from;
    reservation_release(r->memory);
    LOCK_SCOPE(r->large_records);
    budget_overdraw(share, need_with_large_records(r), r->memory);
    for (int waited_ms = 0; budget_used(share) > share->limit_bytes; waited_ms += ROOM_POLL_MS) {
        if (atomic_load(r->is_cancelled))
            return fail(err, ST_CANCELLED, "the channel is stopping");
        if (waited_ms >= ROOM_PATIENCE_MS)
            return fail(err, ST_THROTTLED, NO_ROOM);
        sleep_ms(ROOM_POLL_MS);
    }
    return OK;
}

status round_take(delivery_round *r, source_run run, error *err) {
    const destination *to = destination_of(&r->channel);
    if (!r->has_begun) {
        r->oldest_ms = run.len ? run.items[0].arrival_ms : 0;
        TRY(to->begin(r, err));
        r->has_begun = true;
    }
    VEC_EACH (record, &run) {
        r->record = record;
        r->tally.read_bytes += record->data.len;
        to->add(r);
        TRY(r->trouble);
    }
    if (atomic_load(r->is_cancelled))
        return fail(err, ST_CANCELLED, "the channel is stopping");
    return OK;
}

// A pass that reaches the log's end bounds the later ones, so that new records cannot keep a
// schema from settling.
static status read_log(delivery_round *r, void *context, error *err) {
    size_t *max_runs = context;
    const destination *to = destination_of(&r->channel);
    TRY(remote_may_read_source(r->uses, &r->channel, &r->mem, err));
    TRY(source_open_reader(r->source, r->ahead.from ?: r->start.place, &r->reader, err));
    if (r->until)
        TRY(source_stop_at(r->reader, r->until, err));
    size_t run_bytes = FIRST_RUN_BYTES;
    for (size_t count = 0; count < *max_runs && r->tally.read_bytes < ROUND_BYTES; count++) {
        source_run run;
        TRY(source_read_run(r->reader, run_bytes, &run, err));
        if (run.len || run.has_moved)
            TRY(round_take(r, run, err));
        if (!run.len) {
            *max_runs = count;
            break;
        }
        r->was_full = to->has_enough && to->has_enough(r);
        if (r->was_full)
            break;
        run_bytes = MIN(2 * run_bytes, MAX_RUN_BYTES);
    }
    r->end.place = source_tell(r->reader, &r->mem);
    source_close_reader(&r->reader);
    return OK;
}

static void discard_pass(delivery_round *r) {
    dead_letters_close(r);
    if (r->may_have_committed)
        return;
    VEC_EACH (entry, &r->end.outbox) {
        error ignored; // The sweep after the next commit removes what this does not.
        if (entry->id && failed(outbox_discard(r->uses, &r->channel, entry->id, &ignored)))
            break;
    }
    r->end.outbox.len = 0;
}

// Whatever is staged before this round commits is from a round that started no later. Once this one
// has moved the position, none of those can commit. What is staged afterwards may be a successor's.
static status commit(delivery_round *r, error *err) {
    text_vec strays = {0};
    if (r->sweeps_outbox)
        TRY(outbox_list(r->uses, r->channel.id, &r->mem, &strays, err));
    r->end.committed_ms = clock_now_ms(&r->uses->rt->clock);
    TRY(dead_letters_stage(r, err));
    TRY(destination_of(&r->channel)->commit(r, err));
    if (!r->has_committed)
        return OK;
    TRY(publish(r, &r->end, err));
    VEC_EACH (id, &strays)
        TRY(outbox_discard(r->uses, &r->channel, *id, err));
    return OK;
}

static status deliver(delivery_round *r, round_pass pass, void *context, error *err) {
    r->started_ms = clock_now_ms(&r->uses->rt->clock);
    TRY(r->ahead.from ? open_round(r, err) : settle(r, err));
    while (!r->has_committed) {
        discard_pass(r);
        r->tally.read_bytes = 0;
        r->tally.bad_rows = 0;
        TRY(pass(r, context, err));
        if (!r->has_begun)
            return OK;
        if (r->ahead.from)
            TRY(take_turn(r, err));
        TRY(commit(r, err));
    }
    return OK;
}

static void clean_up(delivery_round *r) {
    source_close_reader(&r->reader);
    discard_pass(r);
    destination_of(&r->channel)->close(r);
}

status round_run(delivery_round *r, round_pass pass, void *context, error *err) {
    r->err = err;
    delivery_round fresh = *r;
    status result = deliver(r, pass, context, err);
    clean_up(r);
    if (!r->lacks_room)
        return result;
    TRY(await_room(r, err));
    fresh.mem = r->mem;
    *r = fresh;
    return round_run(r, pass, context, err);
}

status round_deliver(delivery_round *r, error *err) {
    size_t max_runs = MAX_RUNS;
    return round_run(r, read_log, &max_runs, err);
}

status round_settle(delivery_round *r, error *err) {
    status result = settle(r, err);
    clean_up(r);
    return result;
}
