// An overview of a region: a pipeline for each channel, then for each stream and table without one.
#include "api/admin/status_parts.h"
#include "base/map.h"
#include "catalog/entries.h"
#include "delivery/options.h"

enum { USUAL_MINUTES = 15, MAX_MINUTES = 180, MAX_PIPELINES = 500, PAGE_ENTRIES = 200 };

static const shape status_input[] = {
    ADMIN_REGION_RULE,
    {"minutes", SHAPE_INT, .min = 1, .max = MAX_MINUTES},
    {0},
};

typedef struct {
    status_view view;
    const char *region;
    stream_summaries streams;
    map shown; // The ARNs of the streams and tables that are in a channel's pipeline.
    json_t *pipelines;
} overview;

static void overview_release(overview *o) {
    map_release(&o->shown);
}

// One more than the limit is gathered, to know whether any is left out.
static bool has_room(const overview *o) {
    return json_array_size(o->pipelines) <= MAX_PIPELINES;
}

// Does nothing if the caller may not see the part that gives the pipeline its name.
static void add_pipeline(overview *o, json_t *pipeline, const char *main_part) {
    const char *name = doc_text(doc_get(pipeline, main_part), "name");
    if (!name)
        return;
    doc_set_text(pipeline, "name", name);
    if (!doc_text(pipeline, "state"))
        doc_set_text(pipeline, "state", "unattached");
    doc_append(o->pipelines, json_incref(pipeline));
}

static status add_source(overview *o, const channel *c, json_t *pipeline, error *err) {
    VEC_EACH (s, &o->streams) {
        if (!c->settings.outside && text_equal(s->identity.arn, c->settings.stream_arn)) {
            set_add(&o->shown, slice_text(s->identity.arn));
            return status_add_stream(&o->view, &s->identity, pipeline, err);
        }
    }
    return OK;
}

static status add_target(overview *o, const channel_settings *s, json_t *pipeline, error *err) {
    if (s->kind != DESTINATION_TABLE || settings_remote(s))
        return OK;
    SCOPED(arena_release) arena mem = {0};
    catalog_service *catalog = o->view.call->services->catalog;
    table_bucket bucket;
    catalog_entry entry;
    status found = catalog_get_bucket(catalog, s->region, strrchr(s->table_bucket_arn, '/') + 1,
                                      &mem, &bucket, err);
    if (succeeded(found))
        found = catalog_get_table(catalog, &bucket, s->namespace_name, s->table_name, &mem, &entry,
                                  err);
    if (failed(found))
        return found.code == ST_NOT_FOUND ? OK : found;
    set_add(&o->shown, slice_text(entry.arn));
    return status_add_table(&o->view, &entry, pipeline, err);
}

static status add_channel(overview *o, const channel *c, error *err) {
    json_auto_t *pipeline = json_object();
    TRY(status_add_channel(&o->view, c, pipeline, err));
    if (!doc_get(pipeline, "channel"))
        return OK;
    TRY(add_source(o, c, pipeline, err));
    TRY(add_target(o, &c->settings, pipeline, err));
    add_pipeline(o, pipeline, "channel");
    return OK;
}

// Those in trouble come first, so that the limit never hides all of them from a health check.
static status add_channels(overview *o, error *err) {
    api_call *call = o->view.call;
    channel_vec all;
    TRY(delivery_list(call->services->delivery, o->region, "", INT64_MAX, call->mem, &all, err));
    VEC_EACH (c, &all) {
        if (has_room(o) && status_is_troubled(&o->view, c))
            TRY(add_channel(o, c, err));
    }
    VEC_EACH (c, &all) {
        if (has_room(o) && !status_is_troubled(&o->view, c))
            TRY(add_channel(o, c, err));
    }
    return OK;
}

static status add_other_streams(overview *o, error *err) {
    VEC_EACH (s, &o->streams) {
        json_auto_t *pipeline = json_object();
        if (has_room(o) && !set_has(&o->shown, slice_text(s->identity.arn)))
            TRY(status_add_stream(&o->view, &s->identity, pipeline, err));
        add_pipeline(o, pipeline, "stream");
    }
    return OK;
}

static status add_other_tables_in(overview *o, const table_bucket *bucket, error *err) {
    SCOPED(buffer_release) buffer after = {0};
    do {
        SCOPED(arena_release) arena mem = {0};
        page_request request = {.after = buffer_text(&after), .limit = PAGE_ENTRIES};
        entry_page page;
        TRY(catalog_list_entries(o->view.call->services->catalog, bucket, NULL, false, request,
                                 &mem, &page, err));
        VEC_EACH (entry, &page.entries) {
            json_auto_t *pipeline = json_object();
            if (has_room(o) && !set_has(&o->shown, slice_text(entry->arn)))
                TRY(status_add_table(&o->view, entry, pipeline, err));
            add_pipeline(o, pipeline, "table");
        }
        after.len = 0;
        buffer_append_text(&after, page.next);
    } while (after.len && has_room(o));
    return OK;
}

static status add_other_tables(overview *o, error *err) {
    api_call *call = o->view.call;
    table_bucket_page all;
    TRY(catalog_list_buckets(call->services->catalog, o->region, (page_request){.limit = INT32_MAX},
                             call->mem, &all, err));
    VEC_EACH (bucket, &all.buckets)
        TRY(add_other_tables_in(o, bucket, err));
    return OK;
}

static status get_status(api_call *call, error *err) {
    int64_t minutes = doc_int(call->input, "minutes", USUAL_MINUTES);
    SCOPED(overview_release) overview o = {status_view_of(call, minutes), admin_region(call)};
    doc_set_text(call->output, "region", o.region);
    doc_set_int(call->output, "nowMs", o.view.now_ms);
    doc_set_bool(call->output, "hasFigures", o.view.shows_figures);
    json_t *window = doc_set_object(call->output, "window");
    doc_set_int(window, "startMs", o.view.window.start_ms);
    doc_set_int(window, "periodMs", o.view.window.period_ms);
    doc_set_int(window, "points", minutes);
    o.pipelines = doc_set_array(call->output, "pipelines");

    if (o.view.shows_figures)
        telemetry_flush(call->services->telemetry);
    TRY(streams_list(call->services->streams, o.region, "", INT32_MAX, call->mem, &o.streams, err));
    TRY(add_channels(&o, err));
    TRY(add_other_streams(&o, err));
    TRY(add_other_tables(&o, err));
    doc_set_bool(call->output, "truncated", !has_room(&o));
    json_array_remove(o.pipelines, MAX_PIPELINES);
    return OK;
}

const api_operation status_operations[] = {
    {"GetStatus", NULL, "GET", "/_calve/v1/status", .input = status_input, .run = get_status,
     .note = "Any caller may ask, and sees what it may describe."},
    {0},
};
