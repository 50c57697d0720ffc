#include "delivery/delivery.h"

#include "base/arn.h"
#include "base/memory.h"
#include "base/random.h"
#include "catalog/catalog.h"
#include "delivery/activation.h"
#include "delivery/channel_store.h"
#include "delivery/options.h"
#include "delivery/remote.h"
#include "delivery/role.h"
#include "delivery/round.h"
#include "delivery/service.h"
#include "store/meta/resources.h"
#include "store/meta/tags.h"
#include "stream/holds.h"

enum { CHANNEL_ID_LENGTH = 17 };

static status open_source(const delivery_service *service, const channel *c, channel_source **out,
                          error *err) {
    SCOPED(stream_release) stream *s = NULL;
    TRY(streams_find_arn(service->uses.streams, c->settings.stream_arn, &s, err));
    *out = stream_open_source(s, c->arn);
    return OK;
}

static status load(const delivery_service *service, const char *arn_text, arena *mem, channel *out,
                   error *err) {
    const char *id = strrchr(arn_text, '/');
    id = id ? id + 1 : arn_text;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->uses.meta, &txn, err));
    TRY(channel_load(txn, service->uses.profile, id, mem, out, err));
    return text_equal(out->arn, arn_text) ? OK : channel_not_found(service->uses.profile, id, err);
}

static status save(const delivery_service *service, const channel *c,
                   status (*write)(meta_txn *, const channel *, error *), error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->uses.meta, &txn, err));
    TRY(write(txn, c, err));
    return meta_commit(txn, err);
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

// Without `commits`, it only finds out whether the channel would be refused.
static status insert(const delivery_service *service, stream *s, const channel *c,
                     const json_t *tags, bool commits, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->uses.meta, &txn, err));
    TRY(stream_attach(s, txn, c->arn, err));
    TRY(channel_insert(txn, service->uses.profile, c, err));
    TRY(tags_put(txn, c->arn, tags, err));
    return commits ? meta_commit(txn, err) : OK;
}

// Takes the source, unless the channel will never deliver.
static void start(delivery_service *service, const channel *c, channel_source **source) {
    if (c->state == CHANNEL_FAILED)
        return;
    scheduler_add(service->scheduler, c, *source);
    *source = NULL;
}

status delivery_create(delivery_service *service, const channel_settings *settings,
                       const json_t *tags, arena *mem, channel *out, error *err) {
    channel c = draft(service, settings, mem);
    TRY(check_settings(service, &c.settings, tags, mem, err));
    if (settings_remote(&c.settings))
        TRY(remote_admit(&service->uses, &c, mem, err));
    TRY(role_admit(&service->uses, &c, err));
    SCOPED(stream_release) stream *s = NULL;
    TRY(streams_find_arn(service->uses.streams, settings->stream_arn, &s, err));
    c.stream_created_ms = stream_identify(s)->created_ms;

    LOCK_SCOPE(&service->control);
    SCOPED(source_close) channel_source *source = stream_open_source(s, c.arn);
    json_t *place;
    TRY(source_place_at(source, settings_start_ms(&c.settings), mem, &place, err));
    c.position = position_encode(&(position){.place = place}, mem);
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
    start(service, &c, &source);
    return OK;
}

// Looking at channels

static void add_pause_reason(const delivery_service *service, channel *c, arena *mem) {
    const char *reason;
    scheduler_progress(service->scheduler, c->id, mem, &reason);
    if (reason && !c->reason)
        c->reason = arena_format(mem, "Delivery is paused, and will be tried again. %s", reason);
}

status delivery_describe(delivery_service *service, const char *arn_text, arena *mem, channel *out,
                         error *err) {
    TRY(load(service, arn_text, mem, out, err));
    add_pause_reason(service, out, mem);
    return OK;
}

status delivery_list(delivery_service *service, const char *region, const char *after,
                     int64_t limit, arena *mem, channel_vec *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->uses.meta, &txn, err));
    TRY(channel_load_page(txn, service->uses.profile, region, after, limit, mem, out, err));
    VEC_EACH (c, out)
        add_pause_reason(service, c, mem);
    return OK;
}

channel_progress delivery_progress(delivery_service *service, const char *channel_id, arena *mem) {
    const char *reason;
    return scheduler_progress(service->scheduler, channel_id, mem, &reason);
}

void delivery_flush(delivery_service *service, const channel_vec *channels, flush_done done,
                    void *context) {
    scheduler_flush(service->scheduler, channels, done, context);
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
    LOCK_SCOPE(&service->control);
    TRY(load(service, arn_text, mem, out, err));
    TRY(apply_change(service, out, change, mem, err));
    if (out->state != CHANNEL_ACTIVE)
        return fail(err, ST_IN_USE, "Channel %s is %s. Only an ACTIVE channel can be updated.",
                    out->settings.name, channel_state_names[out->state]);
    TRY(save(service, out, channel_save_settings, err));
    scheduler_set_freshness(service->scheduler, out->id, out->settings.freshness_seconds);
    out->state = CHANNEL_UPDATING;
    return OK;
}

// What a commit has named counts as delivered, so it gets a last chance to be published.
static status publish_last(const delivery_service *service, const char *arn_text, error *err) {
    delivery_round last = {.uses = &service->uses};
    status result = load(service, arn_text, &last.mem, &last.channel, err);
    if (succeeded(result))
        result = open_source(service, &last.channel, &last.source, err);
    if (succeeded(result))
        result = round_settle(&last, err);
    source_close(&last.source);
    arena_release(&last.mem);
    return result;
}

static status erase(meta_txn *txn, const channel *c, error *err) {
    TRY(stream_detach(txn, c->arn, err));
    TRY(resource_forget(txn, c->arn, err));
    return channel_erase(txn, c, err);
}

// Every step can be repeated, and is after a crash.
static status finish_deleting(const delivery_service *service, const channel *c, error *err) {
    if (failed(publish_last(service, c->arn, err)))
        LOG_WARNING(&service->uses.rt->log,
                    "channel %s gives up whatever it has not yet published: %s", c->settings.name,
                    err->text);
    TRY(outbox_discard_all(&service->uses, c, err));
    TRY(catalog_release_tables(service->uses.catalog, c->id, err));
    return save(service, c, erase, err);
}

status delivery_delete(delivery_service *service, const char *arn_text, error *err) {
    SCOPED(arena_release) arena mem = {0};
    LOCK_SCOPE(&service->control);
    channel c;
    TRY(load(service, arn_text, &mem, &c, err));
    c.state = CHANNEL_DELETING;
    TRY(save(service, &c, channel_save_state, err));
    scheduler_remove(service->scheduler, c.id);
    return finish_deleting(service, &c, err);
}

// The service

static status resume_channels(delivery_service *service, error *err) {
    SCOPED(arena_release) arena mem = {0};
    channel_vec channels;
    TRY(delivery_list(service, NULL, "", INT64_MAX, &mem, &channels, err));
    VEC_EACH (c, &channels) {
        if (c->state == CHANNEL_DELETING) {
            if (failed(finish_deleting(service, c, err))) // DeleteChannel can try again.
                LOG_WARNING(&service->uses.rt->log, "channel %s is still being deleted: %s",
                            c->settings.name, err->text);
            continue;
        }
        SCOPED(source_close) channel_source *source = NULL;
        TRY_IN(open_source(service, c, &source, err), err, "channel %s", c->settings.name);
        start(service, c, &source);
    }
    return OK;
}

status delivery_open(const delivery_dependencies *uses, delivery_service **out, error *err) {
    TRY(channel_store_migrate(uses->meta, err));
    SCOPED(delivery_close) delivery_service *service = NEW(delivery_service);
    service->uses = *uses;
    service->scheduler = scheduler_open(&service->uses);
    TRY(resume_channels(service, err));
    *out = service;
    service = NULL;
    return OK;
}

void delivery_stop(delivery_service *service) {
    destinations_cancel(service->uses.destinations); // A round may be waiting for one.
    scheduler_stop(service->scheduler);
}

void delivery_close(delivery_service **service) {
    if (!*service)
        return;
    scheduler_close(&(*service)->scheduler);
    memory_free(*service);
    *service = NULL;
}
