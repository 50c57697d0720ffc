#include "delivery/round.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "delivery/dead_letters.h"
#include "delivery/role.h"

// A round can end only between runs. They start small, in case every row is a partition of its own.
#define FIRST_RUN_BYTES (32 * KIB)
#define MAX_RUN_BYTES MIB
// A backlog goes in rounds of about a second each, so that other channels get their turns.
#define ROUND_BYTES (256 * MIB)

enum { MAX_RUNS = 1024 }; // For records that are nearly empty.

static status publish(delivery_round *r, const position *committed, error *err) {
    VEC_EACH (entry, &committed->outbox) {
        uint64_t bytes;
        TRY(outbox_publish(r->uses, &r->channel, entry, &bytes, err));
        if (bytes && entry->dead_letters) {
            r->tally.published_dead_letters += (uint64_t)entry->dead_letters;
        } else if (bytes) {
            r->tally.published_bytes += bytes;
            r->tally.published_objects++;
        }
    }
    r->settled = committed;
    return source_release(r->source, committed->place, err);
}

static status settle(delivery_round *r, error *err) {
    TRY(destination_of(&r->channel)->open(r, err));
    TRY(role_may_log(r->uses, &r->channel, err));
    return publish(r, &r->start, err);
}

void round_before_large(void *round) {
    delivery_round *r = round;
    if (!r->has_large_records)
        mutex_lock(r->large_records);
    r->has_large_records = true;
}

static status take_run(delivery_round *r, source_run run, error *err) {
    const destination *to = destination_of(&r->channel);
    VEC_EACH (record, &run) {
        r->record = record;
        r->tally.read_bytes += record->data.len;
        to->add(r);
        TRY(r->trouble);
    }
    if (to->end_run)
        to->end_run(r);
    TRY(r->trouble);
    if (atomic_load(r->is_cancelled))
        return fail(err, ST_CANCELLED, "the channel is stopping");
    return OK;
}

static status commit(delivery_round *r, error *err) {
    r->end.place = source_tell(r->reader, &r->mem);
    r->end.committed_ms = clock_now_ms(&r->uses->rt->clock);
    source_close_reader(&r->reader);
    TRY(dead_letters_stage(r, err));
    TRY(destination_of(&r->channel)->commit(r, err));
    r->has_committed = true;
    TRY(publish(r, &r->end, err));
    // The position has moved, so no earlier commit that went unanswered can still take effect.
    return r->sweeps_outbox ? outbox_discard_all(r->uses, &r->channel, err) : OK;
}

static status deliver(delivery_round *r, error *err) {
    TRY(settle(r, err));
    TRY(source_open_reader(r->source, r->start.place, &r->reader, err));
    source_run run;
    size_t run_bytes = FIRST_RUN_BYTES;
    TRY(source_read_run(r->reader, run_bytes, &run, err));
    if (!run.len)
        return OK;

    r->oldest_ms = run.items[0].arrival_ms;
    TRY(destination_of(&r->channel)->begin(r, err));
    for (size_t run_count = 1; run.len; run_count++) {
        TRY(take_run(r, run, err));
        if (r->is_full || r->tally.read_bytes >= ROUND_BYTES || run_count == MAX_RUNS)
            break;
        run_bytes = MIN(2 * run_bytes, MAX_RUN_BYTES);
        TRY(source_read_run(r->reader, run_bytes, &run, err));
    }
    return commit(r, err);
}

static void clean_up(delivery_round *r) {
    source_close_reader(&r->reader);
    dead_letters_close(r);
    destination_of(&r->channel)->close(r);
    if (r->has_large_records)
        mutex_unlock(r->large_records);
    if (r->may_have_committed)
        return;
    VEC_EACH (entry, &r->end.outbox) {
        error ignored; // The sweep after the next commit removes what this does not.
        if (failed(outbox_discard(r->uses, &r->channel, entry->id, &ignored)))
            break;
    }
}

status round_deliver(delivery_round *r, error *err) {
    r->err = err;
    status result = deliver(r, err);
    clean_up(r);
    return result;
}

status round_settle(delivery_round *r, error *err) {
    status result = settle(r, err);
    clean_up(r);
    return result;
}
