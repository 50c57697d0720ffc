#include "delivery/deletion.h"

#include "catalog/catalog.h"
#include "delivery/channel_store.h"
#include "delivery/round.h"
#include "store/meta/resources.h"
#include "stream/holds.h"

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
    if (failed(publish_last(uses, c->id, err)))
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
