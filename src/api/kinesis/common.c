#include "api/kinesis/common.h"

#include "base/arn.h"

#include <inttypes.h>

#define TOKEN_LIFE_MS (5 * MINUTE_MS)

enum { USUAL_CALLS_PER_SECOND = 5 };

static const struct {
    const char *operation;
    int64_t per_second;
} unusual_rates[] = {
    {"DescribeLimits", 1},         {"DescribeStream", 10}, {"DescribeStreamConsumer", 20},
    {"DescribeStreamSummary", 20}, {"ListShards", 1000},
};

status locate_arn(api_call *call, const char *resource_arn, error *err) {
    arn parts;
    if (!arn_parse(resource_arn, call->mem, &parts))
        return fail(err, ST_INVALID, "%s is not an ARN.", resource_arn);
    if (!text_equal(parts.region, call->region))
        return fail(err, ST_INVALID,
                    "The region in %s does not match %s, which the request was signed for.",
                    resource_arn, call->region);
    call->resource.arn = resource_arn;
    const char *name = strchr(resource_arn, '/');
    const char *below = name ? strchr(name + 1, '/') : NULL;
    if (below)
        call->resource.parent_arn =
            arena_text(call->mem, slice_of(resource_arn, (size_t)(below - resource_arn)));
    return OK;
}

status locate_resource(api_call *call, error *err) {
    return locate_arn(call, doc_text(call->input, "ResourceARN"), err);
}

status locate_stream(api_call *call, error *err) {
    const char *name = doc_text(call->input, "StreamName");
    const char *stream_arn = doc_text(call->input, "StreamARN");
    if (!name && !stream_arn)
        return fail(err, ST_INVALID, "Either StreamName or StreamARN must be given.");
    if (!stream_arn) {
        call->resource.arn =
            arn_format(call->mem, "kinesis", call->region, call->account, "stream/%s", name);
        return OK;
    }
    TRY(locate_arn(call, stream_arn, err));
    if (call->resource.parent_arn)
        return fail(err, ST_INVALID, "%s is not the ARN of a Kinesis stream.", stream_arn);
    const char *inferred = strrchr(stream_arn, '/') + 1;
    if (name && !text_equal(name, inferred))
        return fail(err, ST_INVALID,
                    "Input stream name %s doesn't match the inferred name in stream arn %s", name,
                    inferred);
    return OK;
}

status locate_stream_named(api_call *call, const char *name, error *err) {
    const char *given = doc_text(call->input, "StreamName");
    if (given && !text_equal(given, name))
        return fail(err, ST_INVALID, "NextToken does not match the provided StreamName.");
    doc_set_text(call->input, "StreamName", name);
    return locate_stream(call, err);
}

status kinesis_pace(api_call *call, error *err) {
    int64_t per_second = USUAL_CALLS_PER_SECOND;
    for (size_t i = 0; i < COUNT_OF(unusual_rates); i++) {
        if (text_equal(unusual_rates[i].operation, call->operation->name))
            per_second = unusual_rates[i].per_second;
    }
    return streams_pace(call->services->streams, call->region, call->operation->name, per_second,
                        err);
}

static void release_stream(void *object) {
    stream *s = object;
    stream_release(&s);
}

status kinesis_stream(api_call *call, stream **out, error *err) {
    const access_resource *named = &call->resource;
    TRY(streams_find_arn(call->services->streams,
                         named->parent_arn ? named->parent_arn : named->arn, out, err));
    arena_defer(call->mem, release_stream, *out);
    return OK;
}

status kinesis_paced_stream(api_call *call, stream **out, error *err) {
    TRY(kinesis_pace(call, err));
    return kinesis_stream(call, out, err);
}

// Some clients keep only whole seconds.
status check_creation_time(api_call *call, const stream *s, error *err) {
    const stream_identity *identity = stream_identify(s);
    int64_t given_ms = doc_int(call->input, "StreamCreationTimestamp", identity->created_ms);
    if (given_ms / SECOND_MS == identity->created_ms / SECOND_MS)
        return OK;
    return fail(err, ST_NOT_FOUND,
                "Stream %s under account %s not found with this StreamCreationTimestamp.",
                identity->name, call->account);
}

status read_hash_key(const json_t *object, const char *key, uint128 *out, error *err) {
    const char *text = doc_text(object, key);
    if (hash_key_parse(slice_text(text), out))
        return OK;
    return fail(err, ST_INVALID,
                "Invalid %s. %s must be in the range: [0, 2^128-1]. Specified value was %s", key,
                key, text);
}

status stop_if_dry_run(api_call *call, error *err) {
    if (!doc_bool(call->input, "DryRun", false))
        return OK;
    return fail_as(err, ST_CANCELLED, "DryRun",
                   "DryRunOperation validation succeeded while calling %s operation.: Request "
                   "would have succeeded, but DryRun flag is set.",
                   call->operation->name);
}

status kinesis_page_position(api_call *call, const char *scope, const char **position, error *err) {
    const char *token = doc_text(call->input, "NextToken");
    TRY(api_page_position(call, scope, token, position, err));
    if (!token)
        return OK;
    slice rest = slice_text(*position);
    int64_t issued_ms;
    if (!slice_to_i64(slice_cut(&rest, ' '), &issued_ms))
        return fail(err, ST_INVALID, "Invalid NextToken.");
    if (issued_ms < clock_now_ms(&call->services->rt->clock) - TOKEN_LIFE_MS)
        return fail_as(err, ST_INVALID, "ExpiredNextToken",
                       "The NextToken has expired: it lasts 300 seconds. Start the listing again.");
    *position = arena_text(call->mem, rest);
    return OK;
}

void kinesis_set_next_token(api_call *call, const char *scope, const char *position) {
    int64_t now_ms = clock_now_ms(&call->services->rt->clock);
    const char *dated = arena_format(call->mem, "%" PRId64 " %s", now_ms, position);
    doc_set_text(call->output, "NextToken", api_page_token(call, scope, dated));
}

size_t kinesis_page_size(const api_call *call, const char *key, int64_t most) {
    return (size_t)MIN(doc_int(call->input, key, most), most);
}
