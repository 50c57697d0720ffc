/* common.h: what the operations on streams share: input rules, and finding what a call names. */
#pragma once
#include "api/kinesis/kinesis.h"
#include "stream/consumers.h"
#include "stream/numbering.h"

// clang-format off
#define NAME_RULE(name, ...) \
    {name, SHAPE_STRING, .min = 1, .max = 128, .pattern = KINESIS_NAME_PATTERN, __VA_ARGS__}
#define STREAM_ARN_RULE(...) \
    {"StreamARN", SHAPE_STRING, .min = 1, .max = 2048, .pattern = STREAM_ARN_PATTERN, __VA_ARGS__}
#define STREAM_ID_RULE \
    {"StreamId", SHAPE_STRING, .unsupported = "Calve's streams have no id; use the name or the ARN"}
#define STREAM_RULES NAME_RULE("StreamName"), STREAM_ARN_RULE(), STREAM_ID_RULE
#define CONSUMER_ARN_RULE(...) \
    {"ConsumerARN", SHAPE_STRING, .min = 1, .max = 2048, \
     .pattern = "arn:aws.*:kinesis:.*:[0-9]{12}:.*stream/" KINESIS_NAME_PATTERN \
                "/consumer/" KINESIS_NAME_PATTERN ":[0-9]+", __VA_ARGS__}
#define HASH_KEY_RULE(name, ...) {name, SHAPE_STRING, .pattern = "0|([1-9][0-9]{0,38})", __VA_ARGS__}
#define SEQUENCE_RULE(name) {name, SHAPE_STRING, .pattern = "0|([1-9][0-9]{0,128})"}
#define TAGS_RULE(...) \
    {"Tags", SHAPE_MAP, .min = 1, .max = 200, \
     .item = &(const shape){.type = SHAPE_STRING, .max = 256}, __VA_ARGS__}
#define PAGE_SIZE_RULE(name) {name, SHAPE_INT, .min = 1, .max = 10000}
#define NEXT_TOKEN_RULE {"NextToken", SHAPE_STRING, .min = 1, .max = 1 << 20}
#define DRY_RUN_RULE {"DryRun", SHAPE_BOOL}

// A row whose action has the operation's name.
#define OPERATION(title, rules, locator, handler, ...) \
    {.name = title, .action = "kinesis:" title, .input = rules, .locate = locator, \
     .run = handler, __VA_ARGS__}
#define RESOURCE_RULES \
    {"ResourceARN", SHAPE_STRING, .required = true, .min = 1, .max = 2048, \
     .pattern = "arn:aws.*:kinesis:.*:[0-9]{12}:.*(stream|channel|queue)/[^[:space:]]+"}, \
    STREAM_ID_RULE
// clang-format on

extern const api_operation kinesis_stream_operations[];
extern const api_operation kinesis_setting_operations[];
extern const api_operation kinesis_shard_operations[];
extern const api_operation kinesis_put_operations[];
extern const api_operation kinesis_read_operations[];
extern const api_operation kinesis_consumer_operations[];
extern const api_operation kinesis_tag_operations[];
extern const api_operation kinesis_policy_operations[];

// The resource is the stream of this name, which StreamName and StreamARN must not contradict.
MUST_USE status locate_stream_named(api_call *call, const char *name, error *err);
MUST_USE status locate_stream(api_call *call, error *err); // By StreamName or StreamARN.
// The resource is `resource_arn`, which must be in the call's region. A consumer's has a parent.
MUST_USE status locate_arn(api_call *call, const char *resource_arn, error *err);
MUST_USE status locate_resource(api_call *call, error *err); // By ResourceARN.

// Holds a control call to AWS's rate, if the profile is strict.
MUST_USE status kinesis_pace(api_call *call, error *err);

// The stream that was located, or the located consumer's. It lasts as long as the call.
MUST_USE status kinesis_stream(api_call *call, stream **out, error *err);
MUST_USE status kinesis_paced_stream(api_call *call, stream **out, error *err);

// ST_NOT_FOUND if StreamCreationTimestamp names an earlier stream of the same name.
MUST_USE status check_creation_time(api_call *call, const stream *s, error *err);

MUST_USE status read_hash_key(const json_t *object, const char *key, uint128 *out, error *err);

// The failure that means success, if DryRun is set. Call it once all else has been checked.
MUST_USE status stop_if_dry_run(api_call *call, error *err);

// NextToken, in and out. A token lasts five minutes. Without one the position is empty.
MUST_USE status kinesis_page_position(api_call *call, const char *scope, const char **position,
                                      error *err);
void kinesis_set_next_token(api_call *call, const char *scope, const char *position);
size_t kinesis_page_size(const api_call *call, const char *key, int64_t most);
