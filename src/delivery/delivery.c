#include "delivery/delivery.h"

#include "base/arn.h"
#include "base/memory.h"
#include "base/random.h"
#include "delivery/activation.h"
#include "delivery/channel_source.h"
#include "delivery/channel_store.h"
#include "delivery/deletion.h"
#include "delivery/legs.h"
#include "delivery/options.h"
#include "delivery/remote.h"
#include "delivery/role.h"
#include "delivery/round.h"
#include "delivery/service.h"
#include "store/meta/peers.h"
#include "store/meta/tags.h"
#include "stream/holds.h"

enum { CHANNEL_ID_LENGTH = 17 };

static status load(const delivery_service *service, meta_txn *txn, const char *arn_text, arena *mem,
                   channel *out, error *err) {
    const char *id = strrchr(arn_text, '/');
    id = id ? id + 1 : arn_text;
    TRY(channel_load(txn, service->uses.profile, id, mem, out, err));
    return text_equal(out->arn, arn_text) ? OK : channel_not_found(service->uses.profile, id, err);
}

// Making a channel

static status check_is_local(const delivery_service *service, const channel_settings *s,
                             const char *member, const char *arn_text, arena *mem, error *err) {
    arn parsed;
    const char *account = service->uses.profile->account;
    if (!arn_text)
        return OK;
    // Policies match an ARN's text, so it must be spelled as the resource's own is.
    if (arn_parse(arn_text, mem, &parsed) &&
        text_equal(arn_text,
                   arn_format(mem, parsed.service, s->region, account, "%s", parsed.resource)))
        return OK;
    return refuse(err, "%s must be in the channel's account and region, %s and %s.", member,
                  account, s->region);
}

static status check_settings(const delivery_service *service, channel_settings *s,
                             const json_t *tags, arena *mem, error *err) {
    TRY(freshness_check(s->freshness_seconds, service->uses.profile, err));
    TRY(settings_take_options(s, tags, service->uses.profile, mem, err));
    if (!s->outside)
        TRY(check_is_local(service, s, "StreamARN", s->stream_arn, mem, err));
    TRY(check_is_local(service, s, "GSRSchemaARN", s->schema_arn, mem, err));
    if (!settings_remote(s))
        TRY(check_is_local(service, s, "TableBucketARN", s->table_bucket_arn, mem, err));
    if (s->dead_letter_bucket.arn &&
        !text_equal(s->dead_letter_bucket.owner, service->uses.profile->account))
        return refuse(err, "The dead-letter bucket must belong to the channel's account, %s.",
                      service->uses.profile->account);
    return OK;
}

static channel draft(const delivery_service *service, const channel_settings *settings,
                     arena *mem) {
    char id[CHANNEL_ID_LENGTH + 1];
    random_text(id, CHANNEL_ID_LENGTH, "abcdefghijklmnopqrstuvwxyz0123456789");
    channel c = {
        .id = arena_copy_text(mem, id),
        .arn = channel_arn(service->uses.profile, settings->region, id, mem),
        .state = CHANNEL_CREATING,
        .created_ms = clock_now_ms(&service->uses.rt->clock),
        .settings = *settings,
    };
    if (!settings->error_prefix)
        c.settings.error_prefix =
            arena_format(mem, "kinesis-channel/errors/%s/%s/", settings->name, id);
    logging_fill_defaults(&c, mem);
    return c;
}

static status choose_start(channel *c, channel_source *source, arena *mem, error *err) {
    json_t *place;
    status found = source_place_at(source, settings_start_ms(&c->settings), mem, &place, err);
    if (failed(found)) // An outside log that is out of reach is no fault of this server's.
        return c->settings.outside ? refuse(err, "%s", err->text) : found;
    c->position = position_encode(&(position){.place = place}, mem);
    return OK;
}

// Without `commits`, it only finds out whether the channel would be refused. An outside source has
// no stream.
static status insert(const delivery_service *service, stream *s, const channel *c,
                     const json_t *tags, bool commits, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->uses.meta, &txn, err));
    if (s)
        TRY(stream_attach(s, txn, c->arn, err));
    TRY(channel_insert(txn, service->uses.profile, c, err));
    TRY(tags_put(txn, c->arn, tags, err));
    return commits ? meta_commit(txn, err) : OK;
}

status delivery_create(delivery_service *service, const channel_settings *settings,
                       const json_t *tags, arena *mem, channel *out, error *err) {
    channel c = draft(service, settings, mem);
    TRY(check_settings(service, &c.settings, tags, mem, err));
    if (settings_remote(&c.settings))
        TRY(remote_admit(&service->uses, &c, mem, err));
    TRY(role_admit(&service->uses, &c, err));
    SCOPED(stream_release) stream *s = NULL;
    if (!settings->outside)
        TRY(streams_find_arn(service->uses.streams, settings->stream_arn, &s, err));
    c.stream_created_ms = s ? stream_identify(s)->created_ms : c.created_ms;
    SCOPED(source_close) channel_source *source = NULL;
    TRY(channel_open_source(&service->uses, &c, &source, err));
    TRY(choose_start(&c, source, mem, err));

    LOCK_SCOPE(&service->control);
    status admitted = destination_of(&c)->admit(&service->uses, &c, source, mem, err);
    if (admitted.code == ST_EXISTS) // A repeated request should hear that its channel exists.
        TRY(insert(service, s, &c, tags, false, err));
    TRY(admitted);
    TRY(insert(service, s, &c, tags, true, err));
    *out = c;
    out->state = CHANNEL_CREATING;
    out->reason = NULL;

    if (c.state == CHANNEL_CREATING && failed(channel_activate(&service->uses, &c, mem, err)))
        LOG_WARNING(&service->uses.rt->log, "channel %s is delayed: %s", settings->name, err->text);
    steward_announce(service->steward, c.id);
    return OK;
}

// Looking at channels

static status add_progress(delivery_service *service, channel *channels, size_t count, arena *mem,
                           error *err) {
    board_entry *entry;
    TRY(board_read(service->board, channels, count, mem, &entry, err));
    int64_t now_ms = clock_now_ms(&service->uses.rt->clock);
    for (channel *c = channels; c < channels + count; c++, entry++) {
        int64_t seen_here_ms = scheduler_oldest_ms(steward_scheduler(service->steward), c->id);
        c->progress = (channel_progress){
            .lag_ms = now_ms - MIN(MIN(entry->oldest_ms, seen_here_ms), now_ms),
            .last_commit_ms = entry->last_commit_ms,
            .is_paused = entry->pause_reason != NULL,
            .delivered_rows = entry->delivered_rows,
            .dead_letters = entry->dead_letters,
            .unknown_keys = entry->unknown_keys,
        };
        if (entry->pause_reason && !c->reason)
            c->reason = arena_format(mem, "Delivery is paused, and will be tried again. %s",
                                     entry->pause_reason);
    }
    return OK;
}

status delivery_describe(delivery_service *service, const char *arn_text, arena *mem, channel *out,
                         error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->uses.meta, &txn, err));
    TRY(load(service, txn, arn_text, mem, out, err));
    meta_end(&txn);
    return add_progress(service, out, 1, mem, err);
}

status delivery_list(delivery_service *service, const char *region, const char *after,
                     int64_t limit, arena *mem, channel_vec *out, error *err) {
    TRY(channel_read_page(&service->uses, region, after, limit, mem, out, err));
    return out->len ? add_progress(service, out->items, out->len, mem, err) : OK;
}

status delivery_open_source(delivery_service *service, const channel *c, channel_source **out,
                            error *err) {
    return channel_open_source(&service->uses, c, out, err);
}

void delivery_flush(delivery_service *service, const channel_vec *channels, flush_done done,
                    void *context) {
    steward_flush(service->steward, channels, done, context);
}

// Changing and deleting

static status apply_change(const delivery_service *service, channel *c, channel_change change,
                           arena *mem, error *err) {
    if (!change.freshness_seconds && !change.logging)
        return refuse(err, "Give a new DataFreshnessInSeconds or a LoggingConfiguration.");
    if (change.freshness_seconds) {
        if (change.freshness_of != c->settings.kind)
            return refuse(err, "Channel %s has the destination type %s, which cannot change.",
                          c->settings.name, destination_kind_names[c->settings.kind]);
        TRY(freshness_check(*change.freshness_seconds, service->uses.profile, err));
        c->settings.freshness_seconds = *change.freshness_seconds;
    }
    if (change.logging)
        c->settings.logging = *change.logging;
    logging_fill_defaults(c, mem);
    return OK;
}

status delivery_update(delivery_service *service, const char *arn_text, channel_change change,
                       arena *mem, channel *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->uses.meta, &txn, err));
    TRY(load(service, txn, arn_text, mem, out, err));
    TRY(apply_change(service, out, change, mem, err));
    if (out->state != CHANNEL_ACTIVE)
        return fail(err, ST_IN_USE, "Channel %s is %s. Only an ACTIVE channel can be updated.",
                    out->settings.name, channel_state_names[out->state]);
    TRY(channel_save_settings(txn, out, err));
    TRY(meta_commit(txn, err));
    meta_end(&txn);
    steward_announce(service->steward, out->id);
    out->state = CHANNEL_UPDATING;
    return OK;
}

static status mark_for_deletion(const delivery_service *service, const char *arn_text, arena *mem,
                                channel *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->uses.meta, &txn, err));
    TRY(load(service, txn, arn_text, mem, out, err));
    out->state = CHANNEL_DELETING;
    TRY(channel_save_state(txn, out, err));
    return meta_commit(txn, err);
}

status delivery_delete(delivery_service *service, const char *arn_text, error *err) {
    SCOPED(arena_release) arena mem = {0};
    LOCK_SCOPE(&service->control);
    channel c;
    TRY(mark_for_deletion(service, arn_text, &mem, &c, err));
    scheduler_remove(steward_scheduler(service->steward), c.id);
    status finished = channel_finish_deleting(&service->uses, &c, err);
    steward_announce(service->steward, c.id); // After a failure, the channel's node tries again.
    return finished;
}

// The service

status delivery_open(const delivery_dependencies *uses, delivery_service **out, error *err) {
    TRY(channel_store_migrate(uses->meta, err));
    SCOPED(delivery_close) delivery_service *service = NEW(delivery_service);
    service->uses = *uses;
    if (failed(sweep_deleted_channels(uses, err)))
        LOG_WARNING(&uses->rt->log, "cannot tidy up after deleted channels: %s", err->text);
    if (peers_are_possible(uses->peers))
        TRY(legs_migrate(uses->meta, err));
    TRY(board_open(&service->uses, &service->board, err));
    TRY(steward_open(&service->uses, service->board, &service->steward, err));
    *out = service;
    service = NULL;
    return OK;
}

void delivery_stop(delivery_service *service) {
    destinations_cancel(service->uses.destinations); // A round may be waiting for one.
    steward_stop(service->steward);
}

void delivery_close(delivery_service **service) {
    if (!*service)
        return;
    steward_close(&(*service)->steward);
    board_close(&(*service)->board);
    memory_free(*service);
    *service = NULL;
}
