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

status channel_activate(const delivery_dependencies *uses, channel *c, arena *mem, error *err) {
    channel next = *c;
    status prepared = prepare(uses, &next, mem, err);
    if (failed(prepared) && !is_lasting(prepared))
        return prepared;
    next.state = succeeded(prepared) ? CHANNEL_ACTIVE : CHANNEL_FAILED;
    if (failed(prepared)) {
        next.reason = arena_copy_text(mem, err->text);
        TRY(catalog_release_tables(uses->catalog, c->id, err));
    }

    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(uses->meta, &txn, err));
    TRY(channel_save_state(txn, &next, err));
    TRY(meta_commit(txn, err));
    *c = next;
    return OK;
}
