/* GetLogEvents and FilterLogEvents. */
#include "api/cloudwatch/logs.h"
#include "base/bytes.h"

#define EVENT_RULES                                                                                \
    LOG_GROUP_RULES, {"startTime", SHAPE_INT}, {"endTime", SHAPE_INT},                             \
        {"nextToken", SHAPE_STRING}, {"startFromHead", SHAPE_BOOL}, {                              \
        "limit", SHAPE_INT, .min = 1, .max = EVENTS_PER_PAGE                                       \
    }

enum { EVENTS_PER_PAGE = 10000 };

static const shape get_events_input[] = {EVENT_RULES, LOG_STREAM_RULE("logStreamName", true), {0}};

static const shape filter_events_input[] = {
    EVENT_RULES,
    {"logStreamNames", SHAPE_LIST, .min = 1, .max = 100,
     .item = &(const shape){.type = SHAPE_STRING}},
    LOG_STREAM_RULE("logStreamNamePrefix", false),
    {"filterPattern", SHAPE_STRING, .max = 1024},
    {0},
};

// A token is "f/" or "b/", for forward or backward, and then the id to read on from.
static const char *event_token(api_call *call, bool is_backward, int64_t id) {
    return arena_format(call->mem, "%s/%s", is_backward ? "b" : "f",
                        api_number_token(call, call->resource.arn, id));
}

static status read_query(api_call *call, bool starts_from_head, log_query *out, error *err) {
    *out = (log_query){
        .name = located_log(call),
        .start_ms = doc_int(call->input, "startTime", 0),
        .end_ms = doc_int(call->input, "endTime", INT64_MAX),
        .is_backward = !doc_bool(call->input, "startFromHead", starts_from_head),
        .max_count = (size_t)doc_int(call->input, "limit", EVENTS_PER_PAGE),
    };
    out->beyond_id = out->is_backward ? API_PAGE_NUMBER_MAX : 0;
    const char *token = doc_text(call->input, "nextToken");
    if (!token)
        return OK;
    out->is_backward = text_starts_with(token, "b/");
    if (!out->is_backward && !text_starts_with(token, "f/"))
        return fail(err, ST_INVALID, "The nextToken is not one that this server gave.");
    return api_page_number(call, call->resource.arn, token + strlen("f/"), &out->beyond_id, err);
}

static json_t *add_event(json_t *events, const log_event *event) {
    json_t *entry = doc_append_object(events);
    doc_set_int(entry, "timestamp", event->time_ms);
    doc_set_text(entry, "message", event->message);
    doc_set_int(entry, "ingestionTime", event->time_ms);
    return entry;
}

static status get_log_events(api_call *call, error *err) {
    log_query query;
    TRY(read_query(call, false, &query, err));
    log_event_vec found = {0};
    TRY(logs_read(call->services->telemetry, &query, call->mem, &found, err));

    // With no events, the token that was used comes back, which tells clients to stop.
    int64_t oldest =
        query.is_backward ? query.beyond_id : MIN(query.beyond_id + 1, API_PAGE_NUMBER_MAX);
    int64_t newest = query.is_backward ? 0 : query.beyond_id;
    json_t *events = doc_set_array(call->output, "events");
    for (size_t i = 0; i < found.len; i++) {
        const log_event *event = &found.items[query.is_backward ? found.len - 1 - i : i];
        add_event(events, event);
        oldest = i == 0 ? event->id : oldest;
        newest = event->id;
    }
    doc_set_text(call->output, "nextForwardToken", event_token(call, false, newest));
    doc_set_text(call->output, "nextBackwardToken", event_token(call, true, oldest));
    return OK;
}

typedef struct {
    slice text;
    char mark; // '-' must be absent; of those with '?' one must be there; any other must be there.
} term;

typedef VEC(term) term_vec;

static status parse_pattern(api_call *call, term_vec *out, error *err) {
    slice rest = slice_trim(slice_text(doc_text(call->input, "filterPattern")));
    while (rest.len) {
        if (strchr("{[%", rest.ptr[0]))
            return fail(err, ST_UNSUPPORTED,
                        "Only words and \"phrases\" are supported in a filterPattern, each with an "
                        "optional - or ? in front.");
        term t = {.mark = (char)rest.ptr[0]};
        if (t.mark == '-' || t.mark == '?')
            rest = slice_drop(rest, 1);
        bool is_phrase = slice_skip_prefix(&rest, SLICE("\""));
        t.text = slice_cut(&rest, is_phrase ? '"' : ' ');
        if (t.text.len)
            VEC_PUSH_IN(call->mem, out, t);
        rest = slice_trim(rest);
    }
    return OK;
}

static bool matches(term_vec terms, const char *message) {
    bool wants_one = false;
    bool has_one = false;
    VEC_EACH (t, &terms) {
        bool is_there = slice_find(slice_text(message), t->text) != SLICE_NONE;
        if (t->mark == '?') {
            wants_one = true;
            has_one |= is_there;
        } else if (is_there == (t->mark == '-')) {
            return false;
        }
    }
    return has_one || !wants_one;
}

static bool is_chosen_stream(const api_call *call, const char *stream) {
    const json_t *names = doc_get(call->input, "logStreamNames");
    bool is_named = !names;
    for (size_t i = 0; i < json_array_size(names); i++)
        is_named |= text_equal(stream, json_string_value(json_array_get(names, i)));
    return is_named &&
           text_starts_with(stream, doc_text_or(call->input, "logStreamNamePrefix", ""));
}

// One call searches a bounded stretch of the log, so, as on AWS, a page may be empty and not the
// last.
static status filter_log_events(api_call *call, error *err) {
    term_vec terms = {0};
    TRY(parse_pattern(call, &terms, err));
    log_query query;
    TRY(read_query(call, true, &query, err));
    size_t limit = query.max_count;
    query.max_count = EVENTS_PER_PAGE;
    query.end_ms += query.end_ms < INT64_MAX; // Here alone, the end is included.
    log_event_vec found = {0};
    TRY(logs_read(call->services->telemetry, &query, call->mem, &found, err));

    json_t *events = doc_set_array(call->output, "events");
    VEC_EACH (event, &found) {
        if (json_array_size(events) == limit)
            break;
        query.beyond_id = event->id;
        if (!is_chosen_stream(call, event->stream) || !matches(terms, event->message))
            continue;
        json_t *entry = add_event(events, event);
        doc_set_text(entry, "logStreamName", event->stream);
        doc_set_text(entry, "eventId", arena_format(call->mem, "%020jd", (intmax_t)event->id));
    }
    log_event_vec more = {0};
    query.max_count = 1;
    TRY(logs_read(call->services->telemetry, &query, call->mem, &more, err));
    if (more.len)
        doc_set_text(call->output, "nextToken",
                     event_token(call, query.is_backward, query.beyond_id));
    return OK;
}

const api_operation log_event_operations[] = {
    {"GetLogEvents", "logs:GetLogEvents", .input = get_events_input, .locate = logs_locate,
     .run = get_log_events, .note = "A stream keeps 14 days, and at most 100,000 events."},
    {"FilterLogEvents", "logs:FilterLogEvents", .input = filter_events_input, .locate = logs_locate,
     .run = filter_log_events, .note = "Patterns are words and phrases: no JSON or expressions."},
    {0},
};
