// Tags: the older calls, for streams, and the newer ones, for any resource by its ARN.
#include "store/meta/tags.h"
#include "api/kinesis/common.h"
#include "stream/tagging.h"

// clang-format off
#define KEYS_RULE \
    {"TagKeys", SHAPE_LIST, .required = true, .min = 1, .max = TAGS_PER_RESOURCE, \
     .item = &(const shape){.type = SHAPE_STRING, .min = 1, .max = 128}}
// clang-format on

// A missing stream has its own wording.
static status admit(api_call *call, error *err) {
    stream *s;
    if (strstr(call->resource.arn, ":stream/"))
        return kinesis_paced_stream(call, &s, err);
    return kinesis_pace(call, err);
}

static status add_tags(api_call *call, error *err) {
    TRY(admit(call, err));
    return streams_add_tags(call->services->streams, call->resource.arn,
                            doc_get(call->input, "Tags"), err);
}

static status remove_tags(api_call *call, error *err) {
    TRY(admit(call, err));
    return streams_remove_tags(call->services->streams, call->resource.arn,
                               doc_get(call->input, "TagKeys"), err);
}

static status show_tags(api_call *call, const char *after, size_t limit, bool *has_more,
                        error *err) {
    json_t *tags;
    TRY(admit(call, err));
    TRY(streams_get_tags(call->services->streams, call->resource.arn, call->mem, &tags, err));
    json_t *page = doc_set_array(call->output, "Tags");
    *has_more = false;
    const char *key;
    json_t *value;
    json_object_foreach (tags, key, value) {
        if (strcmp(key, after) <= 0)
            continue;
        *has_more = json_array_size(page) == limit;
        if (!*has_more)
            doc_append(page, json_pack("{sssO}", "Key", key, "Value", value));
    }
    return OK;
}

static status list_stream_tags(api_call *call, error *err) {
    bool has_more;
    TRY(show_tags(call, doc_text_or(call->input, "ExclusiveStartTagKey", ""),
                  kinesis_page_size(call, "Limit", TAGS_PER_RESOURCE), &has_more, err));
    doc_set_bool(call->output, "HasMoreTags", has_more);
    return OK;
}

static status list_resource_tags(api_call *call, error *err) {
    bool has_more;
    return show_tags(call, "", SIZE_MAX, &has_more, err);
}

static const shape add_input[] = {STREAM_RULES, TAGS_RULE(.required = true), {0}};
static const shape remove_input[] = {STREAM_RULES, KEYS_RULE, {0}};
static const shape list_input[] = {
    STREAM_RULES,
    {"ExclusiveStartTagKey", SHAPE_STRING, .min = 1, .max = 128},
    {"Limit", SHAPE_INT, .min = 1, .max = TAGS_PER_RESOURCE},
    {0},
};

static const shape tag_input[] = {RESOURCE_RULES, TAGS_RULE(.required = true), {0}};
static const shape untag_input[] = {RESOURCE_RULES, KEYS_RULE, {0}};
static const shape resource_input[] = {RESOURCE_RULES, {0}};

const api_operation kinesis_tag_operations[] = {
    OPERATION("AddTagsToStream", add_input, locate_stream, add_tags),
    OPERATION("RemoveTagsFromStream", remove_input, locate_stream, remove_tags),
    OPERATION("ListTagsForStream", list_input, locate_stream, list_stream_tags),
    OPERATION("TagResource", tag_input, locate_resource, add_tags),
    OPERATION("UntagResource", untag_input, locate_resource, remove_tags),
    OPERATION("ListTagsForResource", resource_input, locate_resource, list_resource_tags),
    {0},
};
