/* Conditional requests and ranges: RFC 9110, sections 13 and 14. */
#include "api/s3/request.h"
#include "base/bytes.h"
#include "base/calendar.h"

static bool lists_etag(const char *header, const char *etag, bool allows_weak, arena *mem) {
    for (slice rest = slice_text(header); rest.len;) {
        slice item = slice_trim(slice_cut(&rest, ','));
        if (allows_weak)
            slice_skip_prefix(&item, SLICE("W/"));
        if (slice_is(item, "*") || text_equal(s3_unquote_etag(mem, item), etag))
            return true;
    }
    return false;
}

static const char *condition_header(api_call *call, const char *prefix, const char *name) {
    return s3_header(call, arena_format(call->mem, "%s%s", prefix, name));
}

// A header that holds no date sets no condition.
static bool read_date(api_call *call, const char *prefix, const char *name, int64_t *epoch_ms) {
    const char *header = condition_header(call, prefix, name);
    return header && time_from_text(slice_text(header), TIME_HTTP, epoch_ms);
}

status s3_check_read_conditions(api_call *call, const char *prefix, const object_info *object,
                                bool *is_modified, error *err) {
    int64_t modified_ms = floor_divide(object->modified_ms, SECOND_MS) * SECOND_MS;
    int64_t since_ms;
    const char *match = condition_header(call, prefix, "if-match");
    if (match && !lists_etag(match, object->etag, false, call->mem))
        return fail_as(err, ST_CONFLICT, "PreconditionFailed",
                       "The object's ETag is not the one in If-Match.");
    if (!match && read_date(call, prefix, "if-unmodified-since", &since_ms) &&
        modified_ms > since_ms)
        return fail_as(err, ST_CONFLICT, "PreconditionFailed",
                       "The object has changed since the time in If-Unmodified-Since.");

    const char *none_match = condition_header(call, prefix, "if-none-match");
    if (none_match)
        *is_modified = !lists_etag(none_match, object->etag, true, call->mem);
    else
        *is_modified =
            !read_date(call, prefix, "if-modified-since", &since_ms) || modified_ms > since_ms;
    return OK;
}

status s3_read_write_conditions(api_call *call, object_options *options, error *err) {
    const char *none_match = s3_header(call, "if-none-match");
    const char *match = s3_header(call, "if-match");
    if (!none_match && !match)
        return OK;
    if (none_match && !text_equal(none_match, "*"))
        return fail(err, ST_UNSUPPORTED, "On a write, If-None-Match can only be *.");
    options->if_absent = none_match != NULL;

    object_info current;
    status found = object_head(call->services->objects, s3_name(call), call->mem, &current, err);
    if (found.code == ST_NOT_FOUND && !match)
        return OK;
    TRY(found);
    if (none_match)
        return fail_as(err, ST_EXISTS, "PreconditionFailed", "The key already has an object.");
    if (!lists_etag(match, current.etag, false, call->mem))
        return fail_as(err, ST_CONFLICT, "PreconditionFailed",
                       "The object's ETag is not the one in If-Match.");
    options->if_match = current.etag;
    return OK;
}

s3_range_fit s3_parse_range(const char *header, uint64_t object_bytes, s3_range *out) {
    slice last_text = slice_text(header);
    if (!slice_skip_prefix(&last_text, SLICE("bytes=")) ||
        slice_find_byte(last_text, '-') == SLICE_NONE)
        return RANGE_MALFORMED;
    slice first_text = slice_cut(&last_text, '-');
    uint64_t first = 0;
    uint64_t last = UINT64_MAX;
    if ((first_text.len && !slice_to_u64(first_text, &first)) ||
        ((last_text.len || !first_text.len) && !slice_to_u64(last_text, &last)) || last < first)
        return RANGE_MALFORMED;
    if (first_text.len == 0) {
        first = object_bytes - MIN(last, object_bytes);
        last = UINT64_MAX;
    }
    if (first >= object_bytes)
        return RANGE_OUTSIDE;
    *out = (s3_range){first, MIN(last, object_bytes - 1) - first + 1};
    return last < object_bytes ? RANGE_EXACT : RANGE_CLIPPED;
}
