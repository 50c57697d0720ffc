// Finds a call's row among its service's operations.
#include "api/core/service.h"

#include "base/encoding.h"
#include "base/utf8.h"

status api_find_named(api_call *call, const char *name, error *err) {
    for (const api_operation *const *table = call->service->operations; *table; table++) {
        for (const api_operation *row = *table; row->name; row++) {
            if (text_equal(row->name, name)) {
                call->operation = row;
                return OK;
            }
        }
    }
    return fail_as(err, ST_NOT_FOUND, "UnknownOperation", "%s has no operation named '%s'.",
                   call->service->title, name ? name : "");
}

typedef struct {
    slice name;
    slice raw_value;
} label;

typedef struct {
    label items[8];
    size_t len;
} labels;

// Compares the raw path, so that an escaped slash stays inside its segment.
static bool path_matches(slice pattern, slice path, labels *found) {
    found->len = 0;
    while (pattern.len) {
        if (!slice_skip_prefix(&pattern, SLICE("{"))) {
            slice literal = slice_take(pattern, slice_find_byte(pattern, '{'));
            if (!slice_skip_prefix(&path, literal))
                return false;
            pattern = slice_drop(pattern, literal.len);
            continue;
        }
        slice name = slice_cut(&pattern, '}');
        bool takes_the_rest = slice_ends_with(name, SLICE("+"));
        slice value = takes_the_rest ? path : slice_take(path, slice_find_byte(path, '/'));
        if (value.len == 0)
            return false;
        INVARIANT(found->len < COUNT_OF(found->items));
        found->items[found->len++] = (label){slice_take(name, name.len - takes_the_rest), value};
        path = slice_drop(path, value.len);
    }
    return path.len == 0 || slice_is(path, "/");
}

static bool query_has(const http_pairs *query, slice demand) {
    slice wanted_value = demand;
    slice name = slice_cut(&wanted_value, '=');
    VEC_EACH (pair, query) {
        if (slice_is(name, pair->name))
            return name.len == demand.len || slice_is(wanted_value, pair->value);
    }
    return false;
}

static bool row_matches(const api_call *call, const api_operation *row, labels *found) {
    if (!text_equal(row->method, call->http->method))
        return false;
    slice demands = slice_text(row->path);
    if (!path_matches(slice_cut(&demands, '?'), slice_text(call->http->path), found))
        return false;
    while (demands.len) {
        if (!query_has(&call->query, slice_cut(&demands, '&')))
            return false;
    }
    return !row->header || http_find(&call->http->headers, row->header);
}

static status decode_labels(api_call *call, const labels *found, error *err) {
    for (const label *item = found->items; item < found->items + found->len; item++) {
        SCOPED(buffer_release) buffer value = {0};
        if (!percent_decode(&value, item->raw_value) || !utf8_is_valid(buffer_view(&value)) ||
            slice_find_byte(buffer_view(&value), 0) != SLICE_NONE)
            return fail_as(err, ST_INVALID, "Serialization",
                           "'%.*s' in the path must be percent-encoded UTF-8 with no NUL.",
                           SLICE_ARG(item->raw_value));
        doc_set(call->path, arena_text(call->mem, item->name), doc_string(buffer_view(&value)));
    }
    return OK;
}

status api_find_routed(api_call *call, error *err) {
    labels found;
    for (const api_operation *const *table = call->service->operations; *table; table++) {
        for (const api_operation *row = *table; row->name; row++) {
            if (row_matches(call, row, &found)) {
                call->operation = row;
                return decode_labels(call, &found, err);
            }
        }
    }
    return fail_as(err, ST_NOT_FOUND, "UnknownOperation", "%s has no operation at %s %s.",
                   call->service->title, call->http->method, call->http->path);
}
