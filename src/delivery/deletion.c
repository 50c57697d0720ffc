#include "delivery/deletion.h"

#include "base/random.h"
#include "catalog/catalog.h"
#include "delivery/channel_store.h"
#include "delivery/options.h"
#include "delivery/round.h"
#include "store/meta/peers.h"
#include "store/meta/resources.h"
#include "stream/holds.h"

enum { POLL_MS = 50 };

static const char *commit_leases(const channel *c, arena *mem) {
    return arena_format(mem, "commit/%s/", c->id);
}

status deletion_hold_off(const delivery_dependencies *uses, const channel *c, arena *mem,
                         const char **lease, error *err) {
    *lease = arena_format(mem, "%s%s", commit_leases(c, mem), uuid_random().text);
    bool is_held;
    TRY(lease_seize(uses->peers, *lease, &is_held, err));
    return is_held ? OK : round_overtaken(err); // The others have given this node up.
}

static status await_commits(const delivery_dependencies *uses, const channel *c, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *prefix = commit_leases(c, &mem);
    int64_t deadline_ms = monotonic_ms() + PEER_SILENCE_MS + PEER_SILENCE_MS;
    for (; monotonic_ms() < deadline_ms; sleep_ms(POLL_MS)) {
        int64_t count;
        TRY(leases_count(uses->peers, prefix, &count, err));
        if (count == 0)
            return OK;
    }
    return fail(err, ST_THROTTLED,
                "Channel %s is DELETING, and will be gone when its last delivery has ended.",
                c->settings.name);
}

// A remote destination may be out of reach for good, and the channel must still be able to go.
static bool is_worth_waiting_for(const channel *c, status fault) {
    return !settings_remote(&c->settings) &&
           (fault.code == ST_UNAVAILABLE || fault.code == ST_THROTTLED ||
            fault.code == ST_UNKNOWN_OUTCOME);
}

// What a commit has named counts as delivered, so it gets a last chance to be published.
static status publish_last(const delivery_dependencies *uses, const char *id, error *err) {
    delivery_round last = {.uses = uses};
    status result = channel_read(uses, id, &last.mem, &last.channel, err);
    if (result.code == ST_NOT_FOUND) // Another has finished first.
        result = OK;
    else if (succeeded(result))
        result = round_settle(&last, err);
    arena_release(&last.mem);
    return result;
}

status channel_finish_deleting(const delivery_dependencies *uses, const channel *c, error *err) {
    TRY(await_commits(uses, c, err));
    status published = publish_last(uses, c->id, err);
    if (is_worth_waiting_for(c, published))
        return published;
    if (failed(published))
        LOG_WARNING(&uses->rt->log, "channel %s gives up whatever it has not yet published: %s",
                    c->settings.name, err->text);
    TRY(outbox_discard_all(uses, c->id, err));
    TRY(catalog_release_tables(uses->catalog, c->id, err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(uses->meta, &txn, err));
    TRY(stream_detach(txn, c->arn, err));
    TRY(resource_forget(txn, c->arn, err));
    TRY(channel_erase(txn, c, err));
    return meta_commit(txn, err);
}

status sweep_deleted_channels(const delivery_dependencies *uses, error *err) {
    SCOPED(arena_release) arena mem = {0};
    text_vec ids;
    TRY(outbox_list_channels(uses, &mem, &ids, err));
    VEC_EACH (id, &ids) {
        channel c;
        status found = channel_read(uses, *id, &mem, &c, err);
        TRY(found.code == ST_NOT_FOUND ? outbox_discard_all(uses, *id, err) : found);
    }
    return OK;
}
