// Calve's own operations on channels: their progress, and flushing them.
#include "api/admin/channels.h"

#include "base/arn.h"
#include "delivery/options.h"

static const shape selection_input[] = {ADMIN_CHANNEL_RULE, {0}};

// The channels of every region, or those with the given name, id or ARN.
static status select_channels(api_call *call, channel_vec *out, error *err) {
    channel_vec all;
    TRY(delivery_list(call->services->delivery, NULL, "", INT64_MAX, call->mem, &all, err));
    const char *wanted = doc_text(call->input, "channel");
    *out = (channel_vec){0};
    VEC_EACH (c, &all) {
        if (!wanted || text_equal(wanted, c->settings.name) || text_equal(wanted, c->id) ||
            text_equal(wanted, c->arn))
            VEC_PUSH_IN(call->mem, out, *c);
    }
    if (wanted && !out->len)
        return fail(err, ST_NOT_FOUND, "No channel has the name, id or ARN %s.", wanted);
    return OK;
}

status admin_locate_channel(api_call *call, error *err) {
    const char *region = admin_region(call);
    call->resource.arn = arn_format(call->mem, "kinesis", region, call->account, "channel/*");
    channel_vec named;
    status found = select_channels(call, &named, err);
    if (found.code == ST_NOT_FOUND)
        return OK;
    TRY(found);
    VEC_EACH (c, &named) {
        bool is_by_name = text_equal(c->settings.name, doc_text(call->input, "channel"));
        if (!is_by_name || text_equal(c->settings.region, region)) {
            call->state = c;
            call->resource.arn = c->arn;
        }
    }
    return OK;
}

status admin_located_channel(api_call *call, const channel **out, error *err) {
    *out = call->state;
    if (!*out)
        return fail(err, ST_NOT_FOUND, "No channel in %s has the name, id or ARN %s.",
                    admin_region(call), doc_text(call->input, "channel"));
    return OK;
}

static status check_right(void *call, const char *action, const access_resource *resource,
                          error *err) {
    return api_authorize(call, action, resource, err);
}

caller_rights admin_caller(api_call *call) {
    return (caller_rights){check_right, call};
}

void admin_describe_channel(api_call *call, const channel *c, json_t *into) {
    channel_progress progress = c->progress;
    doc_set_text(into, "name", c->settings.name);
    doc_set_text(into, "id", c->id);
    doc_set_text(into, "arn", c->arn);
    doc_set_text(into, "streamArn", c->settings.stream_arn);
    doc_set_text(into, "from", c->settings.outside ? c->settings.stream_arn : NULL);
    doc_set_text(into, "fromDestination", c->settings.outside);
    doc_set_text(into, "destinationType", destination_kind_names[c->settings.kind]);
    doc_set_text(into, "status", channel_state_names[c->state]);
    doc_set_bool(into, "paused", progress.is_paused);
    doc_set_text(into, "reason", c->reason);
    doc_set_int(into, "freshnessSeconds", c->settings.freshness_seconds);
    doc_set_int(into, "lagMs", progress.lag_ms);
    if (progress.last_commit_ms)
        api_set_time(call, into, "lastCommit", progress.last_commit_ms);
    doc_set_int(into, "deliveredRows", (int64_t)progress.delivered_rows);
    doc_set_int(into, "deadLetters", (int64_t)progress.dead_letters);
    doc_set(into, "unknownKeys", json_incref(progress.unknown_keys) ?: json_object());
}

const char *admin_channel_target(const channel *c, arena *mem) {
    const channel_settings *s = &c->settings;
    if (s->kind == DESTINATION_BUCKET)
        return arena_format(mem, "s3://%s", strrchr(s->bucket.arn, ':') + 1);
    const char *table = arena_format(mem, "%s.%s", s->namespace_name, s->table_name);
    if (settings_remote(s))
        return table;
    return arena_format(mem, "%s.%s", strrchr(s->table_bucket_arn, '/') + 1, table);
}

// A call that names a channel is authorised on it, in each region that has one of the name.
static status locate_selection(api_call *call, error *err) {
    channel_vec *channels = call->state = ARENA_NEW(call->mem, channel_vec);
    error cause;
    status found = select_channels(call, channels, &cause);
    if (failed(found)) {
        TRY(api_authorize(call, call->action, &call->resource, err));
        *err = cause;
        return found;
    }
    if (!doc_text(call->input, "channel"))
        return OK;
    VEC_EACH (c, channels) {
        call->resource.arn = c->arn;
        TRY(api_authorize(call, call->action, &call->resource, err));
    }
    return OK;
}

static status list_progress(api_call *call, error *err) {
    (void)err;
    const channel_vec *channels = call->state;
    json_t *list = doc_set_array(call->output, "channels");
    VEC_EACH (c, channels)
        admin_describe_channel(call, c, doc_append_object(list));
    return OK;
}

static void answer_flush(void *call, status result, const error *err) {
    api_finish(call, result, err);
}

static status flush_channels(api_call *call, error *err) {
    const channel_vec *channels = call->state;
    // A FAILED channel has taken on no records, so it matters only to someone who names it.
    const channel *first = channels->items;
    if (doc_text(call->input, "channel") && first->state == CHANNEL_FAILED)
        return fail(err, ST_IN_USE, "Channel %s has failed: %s", first->settings.name,
                    first->reason);
    doc_set_int(call->output, "channels", (int64_t)channels->len);
    api_detach(call);
    delivery_flush(call->services->delivery, channels, answer_flush, call);
    return OK;
}

const api_operation admin_channel_operations[] = {
    {"GetChannelProgress", "calve:GetChannelProgress", "GET", "/_calve/v1/channels",
     .input = selection_input, .locate = locate_selection, .run = list_progress},
    {"Flush", "calve:Flush", "POST", "/_calve/v1/flush", .input = selection_input,
     .locate = locate_selection, .run = flush_channels},
    {0},
};
