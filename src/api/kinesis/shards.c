// Listing shards, and resharding.
#include "api/kinesis/describe.h"

#include <inttypes.h>

enum { SHARDS_PER_PAGE = 1000 };

// What a listing asks for. Its token holds all of this, since later pages need send nothing else.
typedef struct {
    shard_filter filter;
    int64_t time_ms;
    const char *after; // May be null.
    int64_t stream_id; // 0 on the first page.
} listing;

static const shape filter_members[] = {
    {"Type", SHAPE_STRING, .required = true,
     .choices = TEXTS("AFTER_SHARD_ID", "AT_TRIM_HORIZON", "FROM_TRIM_HORIZON", "AT_LATEST",
                      "AT_TIMESTAMP", "FROM_TIMESTAMP")},
    NAME_RULE("ShardId"),
    {"Timestamp", SHAPE_TIMESTAMP},
    {0},
};

static const shape list_input[] = {
    STREAM_RULES,
    NEXT_TOKEN_RULE,
    NAME_RULE("ExclusiveStartShardId"),
    PAGE_SIZE_RULE("MaxResults"),
    {"StreamCreationTimestamp", SHAPE_TIMESTAMP},
    {"ShardFilter", SHAPE_STRUCT, .members = filter_members},
    {0},
};

static status read_filter(const json_t *input, listing *out, error *err) {
    const json_t *filter = doc_get(input, "ShardFilter");
    const char *type = doc_text_or(filter, "Type", "FROM_TRIM_HORIZON");
    if (text_equal(type, "AFTER_SHARD_ID") != (doc_get(filter, "ShardId") != NULL))
        return fail(err, ST_INVALID,
                    "A ShardFilter has a ShardId if, and only if, its type is AFTER_SHARD_ID.");
    if (text_ends_with(type, "_TIMESTAMP") != (doc_get(filter, "Timestamp") != NULL))
        return fail(err, ST_INVALID,
                    "A ShardFilter has a Timestamp if, and only if, its type is AT_TIMESTAMP or "
                    "FROM_TIMESTAMP.");
    out->filter = text_starts_with(type, "AT_") ? SHARDS_AT_TIME : SHARDS_FROM_TIME;
    if (text_equal(type, "AT_LATEST"))
        out->filter = SHARDS_OPEN;
    out->time_ms = doc_int(filter, "Timestamp", 0);
    out->after = doc_text(input, "ExclusiveStartShardId");
    const char *after = doc_text(filter, "ShardId");
    if (after && (!out->after || strcmp(after, out->after) > 0))
        out->after = after;
    return OK;
}

static status locate_listing(api_call *call, error *err) {
    listing *wanted = call->state = ARENA_NEW(call->mem, listing);
    const char *position;
    TRY(kinesis_page_position(call, call->region, &position, err));
    if (!doc_get(call->input, "NextToken")) {
        TRY(read_filter(call->input, wanted, err));
        return locate_stream(call, err);
    }
    slice rest = slice_text(position);
    uint64_t filter;
    if (!slice_to_u64(slice_cut(&rest, ' '), &filter) || filter > SHARDS_OPEN ||
        !slice_to_i64(slice_cut(&rest, ' '), &wanted->time_ms) ||
        !slice_to_i64(slice_cut(&rest, ' '), &wanted->stream_id))
        return fail(err, ST_INVALID, "Invalid NextToken.");
    wanted->filter = (shard_filter)filter;
    wanted->after = arena_text(call->mem, slice_cut(&rest, ' '));
    return locate_stream_named(call, arena_text(call->mem, rest), err);
}

static status list_shards(api_call *call, error *err) {
    const listing *wanted = call->state;
    stream *s;
    TRY(kinesis_paced_stream(call, &s, err));
    TRY(check_creation_time(call, s, err));
    const stream_identity *identity = stream_identify(s);
    if (wanted->stream_id != 0 && wanted->stream_id != identity->id)
        return fail(err, ST_NOT_FOUND, "The stream of this NextToken has been deleted.");

    shard_vec shards = {0};
    stream_list_shards(s, wanted->filter, wanted->time_ms, call->mem, &shards);
    size_t limit = kinesis_page_size(call, "MaxResults", SHARDS_PER_PAGE);
    if (!show_shards(call->output, s, &shards, wanted->after, limit))
        return OK;
    const json_t *last = json_array_get(doc_get(call->output, "Shards"), limit - 1);
    kinesis_set_next_token(call, call->region,
                           arena_format(call->mem, "%d %" PRId64 " %" PRId64 " %s %s",
                                        wanted->filter, wanted->time_ms, identity->id,
                                        doc_text(last, "ShardId"), identity->name));
    return OK;
}

static const shape split_input[] = {
    STREAM_RULES,
    NAME_RULE("ShardToSplit", .required = true),
    HASH_KEY_RULE("NewStartingHashKey", .required = true),
    {0},
};

static status split_shard(api_call *call, error *err) {
    stream *s;
    uint128 new_first_hash;
    TRY(kinesis_paced_stream(call, &s, err));
    TRY(read_hash_key(call->input, "NewStartingHashKey", &new_first_hash, err));
    return stream_split(s, doc_text(call->input, "ShardToSplit"), new_first_hash, err);
}

static const shape merge_input[] = {
    STREAM_RULES,
    NAME_RULE("ShardToMerge", .required = true),
    NAME_RULE("AdjacentShardToMerge", .required = true),
    {0},
};

static status merge_shards(api_call *call, error *err) {
    stream *s;
    TRY(kinesis_paced_stream(call, &s, err));
    return stream_merge(s, doc_text(call->input, "ShardToMerge"),
                        doc_text(call->input, "AdjacentShardToMerge"), err);
}

static const shape count_input[] = {
    STREAM_RULES,
    {"TargetShardCount", SHAPE_INT, .required = true, .min = 1, .max = INT32_MAX},
    {"ScalingType", SHAPE_STRING, .required = true, .choices = TEXTS("UNIFORM_SCALING")},
    {0},
};

static status update_shard_count(api_call *call, error *err) {
    stream *s;
    TRY(kinesis_paced_stream(call, &s, err));
    int64_t target = doc_int(call->input, "TargetShardCount", 0);
    show_names(call->output, stream_identify(s));
    doc_set_int(call->output, "CurrentShardCount", (int64_t)stream_count_open_shards(s));
    doc_set_int(call->output, "TargetShardCount", target);
    return stream_rescale(s, target, err);
}

#define ALSO_ON_DEMAND "Works on on-demand streams too, except under --strict-aws."

const api_operation kinesis_shard_operations[] = {
    OPERATION("ListShards", list_input, locate_listing, list_shards),
    OPERATION("SplitShard", split_input, locate_stream, split_shard, .note = ALSO_ON_DEMAND),
    OPERATION("MergeShards", merge_input, locate_stream, merge_shards, .note = ALSO_ON_DEMAND),
    OPERATION("UpdateShardCount", count_input, locate_stream, update_shard_count),
    {0},
};
