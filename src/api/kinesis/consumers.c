// Registered consumers.
#include "api/kinesis/reads.h"

enum { CONSUMERS_PER_PAGE = 100 };

static json_t *show_consumer(api_call *call, json_t *into, const consumer *shown) {
    doc_set_text(into, "ConsumerName", shown->name);
    doc_set_text(into, "ConsumerARN", shown->arn);
    doc_set_text(into, "ConsumerStatus", "ACTIVE");
    api_set_time(call, into, "ConsumerCreationTimestamp", shown->created_ms);
    return into;
}

static const shape register_input[] = {
    STREAM_ARN_RULE(.required = true),
    STREAM_ID_RULE,
    NAME_RULE("ConsumerName", .required = true),
    TAGS_RULE(),
    {0},
};

static status register_consumer(api_call *call, error *err) {
    const json_t *tags = doc_get(call->input, "Tags");
    if (tags)
        TRY(api_authorize(call, "kinesis:TagResource", &call->resource, err));
    stream *s;
    consumer made;
    TRY(kinesis_paced_stream(call, &s, err));
    TRY(consumer_register(s, doc_text(call->input, "ConsumerName"), tags, call->mem, &made, err));
    show_consumer(call, doc_set_object(call->output, "Consumer"), &made);
    return OK;
}

static const shape consumer_input[] = {
    STREAM_ARN_RULE(), STREAM_ID_RULE, NAME_RULE("ConsumerName"), CONSUMER_ARN_RULE(), {0},
};

static status locate_consumer_arn(api_call *call, error *err) {
    return locate_arn(call, doc_text(call->input, "ConsumerARN"), err);
}

// A consumer that is named without its ARN is authorised as ".../consumer/NAME:*".
static status locate_consumer(api_call *call, error *err) {
    const char *stream_arn = doc_text(call->input, "StreamARN");
    const char *name = doc_text(call->input, "ConsumerName");
    const char *consumer_arn = doc_text(call->input, "ConsumerARN");
    if (!consumer_arn && !(stream_arn && name))
        return fail(err, ST_INVALID, "Give ConsumerARN, or else StreamARN and ConsumerName.");
    if (!consumer_arn)
        consumer_arn = arena_format(call->mem, "%s/consumer/%s:*", stream_arn, name);
    TRY(locate_arn(call, consumer_arn, err));
    if (stream_arn && !text_equal(stream_arn, call->resource.parent_arn))
        return fail(err, ST_INVALID, "The consumer does not belong to the stream %s.", stream_arn);
    return OK;
}

static status find_consumer(api_call *call, stream **s, consumer *out, error *err) {
    TRY(kinesis_paced_stream(call, s, err));
    return consumer_find(*s, doc_text(call->input, "ConsumerARN"),
                         doc_text(call->input, "ConsumerName"), call->mem, out, err);
}

static status describe_consumer(api_call *call, error *err) {
    stream *s;
    consumer found;
    TRY(find_consumer(call, &s, &found, err));
    json_t *shown =
        show_consumer(call, doc_set_object(call->output, "ConsumerDescription"), &found);
    doc_set_text(shown, "StreamARN", stream_identify(s)->arn);
    return OK;
}

static status deregister_consumer(api_call *call, error *err) {
    stream *s;
    consumer found;
    TRY(find_consumer(call, &s, &found, err));
    return consumer_deregister(s, &found, err);
}

static const shape list_input[] = {
    STREAM_ARN_RULE(.required = true),
    STREAM_ID_RULE,
    NEXT_TOKEN_RULE,
    PAGE_SIZE_RULE("MaxResults"),
    {"StreamCreationTimestamp", SHAPE_TIMESTAMP},
    {0},
};

static status list_consumers(api_call *call, error *err) {
    stream *s;
    const char *after;
    consumer_vec all = {0};
    TRY(kinesis_paced_stream(call, &s, err));
    TRY(check_creation_time(call, s, err));
    TRY(kinesis_page_position(call, call->resource.arn, &after, err));
    TRY(consumers_list(s, call->mem, &all, err));

    json_t *page = doc_set_array(call->output, "Consumers");
    size_t limit = kinesis_page_size(call, "MaxResults", CONSUMERS_PER_PAGE);
    VEC_EACH (listed, &all) {
        if (strcmp(listed->name, after) <= 0)
            continue;
        if (json_array_size(page) == limit) {
            kinesis_set_next_token(call, call->resource.arn, listed[-1].name);
            break;
        }
        show_consumer(call, doc_append_object(page), listed);
    }
    return OK;
}

static const shape position_members[] = {
    START_TYPE_RULE("Type"),
    SEQUENCE_RULE("SequenceNumber"),
    {"Timestamp", SHAPE_TIMESTAMP},
    {0},
};

static const shape subscribe_input[] = {
    CONSUMER_ARN_RULE(.required = true),
    STREAM_ID_RULE,
    NAME_RULE("ShardId", .required = true),
    {"StartingPosition", SHAPE_STRUCT, .required = true, .members = position_members},
    DRY_RUN_RULE,
    {0},
};

const api_operation kinesis_consumer_operations[] = {
    OPERATION("RegisterStreamConsumer", register_input, locate_stream, register_consumer,
              .note = "The consumer is ACTIVE at once."),
    OPERATION("DescribeStreamConsumer", consumer_input, locate_consumer, describe_consumer),
    OPERATION("DeregisterStreamConsumer", consumer_input, locate_consumer, deregister_consumer),
    OPERATION("ListStreamConsumers", list_input, locate_stream, list_consumers),
    OPERATION("SubscribeToShard", subscribe_input, locate_consumer_arn, subscribe_to_shard,
              .note = "Works over HTTP/1.1 too. A second subscription takes over at once; under "
                      "--strict-aws, only after five seconds."),
    {0},
};
