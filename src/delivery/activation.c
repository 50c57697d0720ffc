#include "delivery/activation.h"

#include "catalog/catalog.h"
#include "delivery/channel_store.h"
#include "delivery/role.h"
#include "delivery/round.h"

static status prepare(const delivery_dependencies *uses, channel *c, arena *mem, error *err) {
    const char *name;
    TRY(role_use_bucket(uses, c, c->settings.dead_letter_bucket, NULL, &name, err));
    return destination_of(c)->prepare(uses, c, mem, err);
}

static bool is_lasting(status result) {
    return result.code == ST_INVALID || result.code == ST_NOT_FOUND || result.code == ST_DENIED ||
           result.code == ST_EXISTS || result.code == ST_LIMIT || result.code == ST_UNSUPPORTED;
}

// Sets *next to what is stored, which is another's doing unless the channel was still CREATING.
static status settle_state(const delivery_dependencies *uses, channel *next, arena *mem,
                           error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(uses->meta, &txn, err));
    channel stored;
    TRY(channel_load(txn, uses->profile, next->id, mem, &stored, err));
    if (stored.state != CHANNEL_CREATING) {
        *next = stored;
        return OK;
    }
    TRY(channel_save_state(txn, next, err));
    return meta_commit(txn, err);
}

status channel_activate(const delivery_dependencies *uses, channel *c, arena *mem, error *err) {
    channel next = *c;
    status prepared = prepare(uses, &next, mem, err);
    if (failed(prepared) && !is_lasting(prepared))
        return prepared;
    next.state = succeeded(prepared) ? CHANNEL_ACTIVE : CHANNEL_FAILED;
    if (failed(prepared))
        next.reason = arena_copy_text(mem, err->text);
    status settled = settle_state(uses, &next, mem, err);
    // The table may have been made after the channel's deletion.
    if (settled.code == ST_NOT_FOUND || (succeeded(settled) && next.state != CHANNEL_ACTIVE))
        TRY(catalog_release_tables(uses->catalog, c->id, err));
    TRY(settled);
    *c = next;
    return OK;
}
