#include "api/kinesis/channel_members.h"

#define BUCKET_DESTINATION "S3DestinationConfiguration"
#define TABLE_DESTINATION "S3TablesDestinationConfiguration"

#define REQUIRED_TEXT SHAPE_STRING, .required = true, .min = 1
#define LIST_OF(rules)                                                                             \
    SHAPE_LIST, .min = 1, .item = &(const shape) {                                                 \
        .type = SHAPE_STRUCT, .members = (rules)                                                   \
    }
#define BUCKET_ARN REQUIRED_TEXT, .pattern = "arn:aws[-a-z0-9]*:s3:::[a-z0-9._-]{3,63}"
#define BUCKET_OWNER REQUIRED_TEXT, .pattern = "[0-9]{12}", .is_private = true
#define FRESHNESS SHAPE_INT, .min = INT32_MIN // Its range depends on --strict-aws.

static const shape record_rules[] = {
    {"RecordFormatType", SHAPE_STRING, .required = true, .choices = record_format_names},
    {"GSRSchemaARN", SHAPE_STRING, .max = 512,
     .pattern = "arn:aws[-a-z0-9]*:glue:[-a-z0-9]+:[0-9]{12}:schema/[-a-zA-Z0-9_$#.]+/"
                "[-a-zA-Z0-9_$#.]+"},
    {0},
};

static const shape stream_rules[] = {
    STREAM_ARN_OF_CHANNEL,
    {"RecordConfiguration", SHAPE_STRUCT, .required = true, .members = record_rules},
    {0},
};

static const shape dead_letter_rules[] = {
    {"BucketARN", BUCKET_ARN},
    {"ExpectedBucketOwner", BUCKET_OWNER},
    {"ErrorOutputPrefix", SHAPE_STRING, .min = 1, .max = 512, .pattern = "[0-9A-Za-z!_'.*()/-]+"},
    {0},
};

static const shape storage_rules[] = {
    {"BucketARN", BUCKET_ARN},
    {"ExpectedBucketOwner", BUCKET_OWNER},
    {"OutputKeyTemplate", SHAPE_STRING, .min = 1, .max = 1024,
     .pattern = "[0-9A-Za-z!_'.*()/=:{}-]+"},
    {"StorageClass", SHAPE_STRING,
     .choices = TEXTS("STANDARD", "INTELLIGENT_TIERING", "GLACIER_IR")},
    {"CompressionType", SHAPE_STRING, .required = true, .choices = TEXTS("NONE", "GZIP", "ZSTD")},
    {0},
};

static const shape bucket_destination_rules[] = {
    {"DataFreshnessInSeconds", FRESHNESS},
    {"DeadLetterQueueS3Configuration", SHAPE_STRUCT, .members = dead_letter_rules},
    {"StorageConfiguration", SHAPE_STRUCT, .required = true, .members = storage_rules},
    {0},
};

// Calve takes more transforms and column names than AWS's model lists.
static const shape partition_field_rules[] = {
    {"Transform", REQUIRED_TEXT, .max = 32},
    {"SourceName", REQUIRED_TEXT, .max = 255},
    {0},
};

static const shape partition_spec_rules[] = {
    {"PartitionFields", LIST_OF(partition_field_rules), .required = true, .max = 10},
    {0},
};

static const shape table_rules[] = {
    {"TableBucketARN", REQUIRED_TEXT,
     .pattern = "arn:aws[-a-z0-9]*:s3tables:[-a-z0-9]+:[0-9]{12}:bucket/[a-z0-9_-]{3,63}"},
    {"Namespace", REQUIRED_TEXT, .max = 255, .pattern = "[0-9a-z_]+"},
    {"TableName", REQUIRED_TEXT, .max = 255, .pattern = "[0-9a-z_]+"},
    {"CompressionType", SHAPE_STRING, .required = true, .choices = TEXTS("NONE", "ZSTD", "SNAPPY")},
    {"PartitionSpec", SHAPE_STRUCT, .members = partition_spec_rules},
    {0},
};

static const shape table_destination_rules[] = {
    {"DataFreshnessInSeconds", FRESHNESS},
    {"DeadLetterQueueS3Configuration", SHAPE_STRUCT, .required = true,
     .members = dead_letter_rules},
    {"S3TablesConfigurationList", LIST_OF(table_rules), .required = true, .max = 10000},
    {0},
};

static const shape cloudwatch_rules[] = {
    {"Enabled", SHAPE_BOOL, .required = true},
    {"LogGroupName", SHAPE_STRING, .min = 1, .max = 512, .pattern = "[._/#A-Za-z0-9-]+"},
    {"LogStreamName", SHAPE_STRING, .min = 1, .max = 512, .pattern = "[^:*]*"},
    {0},
};

static const shape logging_rules[] = {
    {"CloudWatchLogs", SHAPE_STRUCT, .required = true, .members = cloudwatch_rules},
    {0},
};

const shape create_channel_input[] = {
    {"ChannelName", REQUIRED_TEXT, .max = 128, .pattern = KINESIS_NAME_PATTERN, .is_private = true},
    {"ServiceExecutionRoleARN", REQUIRED_TEXT, .max = 512,
     .pattern = "arn:aws[-a-z0-9]*:iam::[0-9]{12}:role/[a-zA-Z_0-9+=,.@/-]+"},
    {"StreamConfigurationList", LIST_OF(stream_rules), .required = true, .max = 10000},
    {BUCKET_DESTINATION, SHAPE_STRUCT, .members = bucket_destination_rules},
    {TABLE_DESTINATION, SHAPE_STRUCT, .members = table_destination_rules},
    {"EncryptionConfiguration", SHAPE_ANY, .unsupported = "Calve does not encrypt with KMS keys."},
    {"Tags", SHAPE_MAP, .max = 200, .item = &(const shape){.type = SHAPE_STRING, .max = 256}},
    {"LoggingConfiguration", SHAPE_STRUCT, .members = logging_rules},
    {0},
};

static const shape freshness_rules[] = {{"DataFreshnessInSeconds", FRESHNESS, .required = true},
                                        {0}};

const shape update_channel_input[] = {
    CHANNEL_ARN_MEMBER,
    {BUCKET_DESTINATION, SHAPE_STRUCT, .members = freshness_rules},
    {TABLE_DESTINATION, SHAPE_STRUCT, .members = freshness_rules},
    {"LoggingConfiguration", SHAPE_STRUCT, .members = logging_rules},
    {0},
};

const char *channel_destination_member(destination_kind kind) {
    return kind == DESTINATION_TABLE ? TABLE_DESTINATION : BUCKET_DESTINATION;
}

channel_logging channel_logging_from_input(const api_call *call) {
    const json_t *logs = doc_get(doc_get(call->input, "LoggingConfiguration"), "CloudWatchLogs");
    return (channel_logging){doc_bool(logs, "Enabled", false), doc_text(logs, "LogGroupName"),
                             doc_text(logs, "LogStreamName")};
}

static bucket_ref read_bucket(const json_t *from) {
    return (bucket_ref){doc_text(from, "BucketARN"), doc_text(from, "ExpectedBucketOwner")};
}

static void read_storage(const json_t *storage, channel_settings *out) {
    out->bucket = read_bucket(storage);
    out->key_template = doc_text(storage, "OutputKeyTemplate");
    out->storage_class = doc_text(storage, "StorageClass");
    out->compression = doc_text(storage, "CompressionType");
}

static status read_table(const json_t *tables, arena *mem, channel_settings *out, error *err) {
    if (json_array_size(tables) != 1)
        return refuse(err,
                      "S3TablesConfigurationList should contain exactly 1 table configuration.");
    const json_t *table = json_array_get(tables, 0);
    out->table_bucket_arn = doc_text(table, "TableBucketARN");
    out->namespace_name = doc_text(table, "Namespace");
    out->table_name = doc_text(table, "TableName");
    out->compression = doc_text(table, "CompressionType");
    size_t index;
    json_t *item;
    json_array_foreach (doc_get(doc_get(table, "PartitionSpec"), "PartitionFields"), index, item) {
        VEC_PUSH_IN(mem, &out->partitioning,
                    (partition_choice){doc_text(item, "Transform"), doc_text(item, "SourceName")});
    }
    return OK;
}

static status read_destination(api_call *call, channel_settings *out, error *err) {
    bool is_table = doc_get(call->input, TABLE_DESTINATION);
    if (is_table == (doc_get(call->input, BUCKET_DESTINATION) != NULL))
        return refuse(err, "Give exactly one of " BUCKET_DESTINATION " and " TABLE_DESTINATION ".");
    out->kind = is_table ? DESTINATION_TABLE : DESTINATION_BUCKET;
    const json_t *target = doc_get(call->input, channel_destination_member(out->kind));
    out->freshness_seconds = doc_int(target, "DataFreshnessInSeconds", DEFAULT_FRESHNESS_SECONDS);
    const json_t *dead_letters = doc_get(target, "DeadLetterQueueS3Configuration");
    out->dead_letter_bucket = read_bucket(dead_letters);
    out->error_prefix = doc_text(dead_letters, "ErrorOutputPrefix");
    if (is_table)
        return read_table(doc_get(target, "S3TablesConfigurationList"), call->mem, out, err);
    read_storage(doc_get(target, "StorageConfiguration"), out);
    return OK;
}

status channel_settings_from_input(api_call *call, channel_settings *out, error *err) {
    const json_t *streams = doc_get(call->input, "StreamConfigurationList");
    if (json_array_size(streams) != 1)
        return refuse(err, "StreamConfigurationList should contain exactly 1 stream.");
    const json_t *source = json_array_get(streams, 0);
    const json_t *records = doc_get(source, "RecordConfiguration");
    *out = (channel_settings){
        .region = call->region,
        .name = doc_text(call->input, "ChannelName"),
        .role_arn = doc_text(call->input, "ServiceExecutionRoleARN"),
        .stream_arn = doc_text(source, "StreamARN"),
        .format =
            (record_format)text_index(record_format_names, doc_text(records, "RecordFormatType")),
        .schema_arn = doc_text(records, "GSRSchemaARN"),
        .logging = channel_logging_from_input(call),
    };
    return read_destination(call, out, err);
}

static json_t *write_bucket(json_t *parent, const char *member, bucket_ref bucket) {
    json_t *into = doc_set_object(parent, member);
    doc_set_text(into, "BucketARN", bucket.arn);
    doc_set_text(into, "ExpectedBucketOwner", bucket.owner);
    return into;
}

static void write_table(json_t *into, const channel_settings *s) {
    doc_set_text(into, "TableBucketARN", s->table_bucket_arn);
    doc_set_text(into, "Namespace", s->namespace_name);
    doc_set_text(into, "TableName", s->table_name);
    doc_set_text(into, "CompressionType", s->compression);
    if (!s->partitioning.len)
        return;
    json_t *fields = doc_set_array(doc_set_object(into, "PartitionSpec"), "PartitionFields");
    VEC_EACH (choice, &s->partitioning) {
        json_t *item = doc_append_object(fields);
        doc_set_text(item, "Transform", choice->transform);
        doc_set_text(item, "SourceName", choice->source);
    }
}

static void write_destination(json_t *into, const channel_settings *s) {
    doc_set_int(into, "DataFreshnessInSeconds", s->freshness_seconds);
    json_t *dead_letters =
        write_bucket(into, "DeadLetterQueueS3Configuration", s->dead_letter_bucket);
    doc_set_text(dead_letters, "ErrorOutputPrefix", s->error_prefix);
    if (s->kind == DESTINATION_TABLE) {
        write_table(doc_append_object(doc_set_array(into, "S3TablesConfigurationList")), s);
        return;
    }
    json_t *storage = write_bucket(into, "StorageConfiguration", s->bucket);
    doc_set_text(storage, "OutputKeyTemplate", s->key_template);
    doc_set_text(storage, "StorageClass", s->storage_class);
    doc_set_text(storage, "CompressionType", s->compression);
}

// Returns the one item of the list of streams.
static json_t *write_identity(const api_call *call, const channel *c, const char *streams_member,
                              json_t *into) {
    doc_set_text(into, "ChannelName", c->settings.name);
    doc_set_text(into, "ChannelARN", c->arn);
    doc_set_text(into, "ChannelId", c->id);
    doc_set_text(into, "ChannelStatus", channel_state_names[c->state]);
    doc_set_text(into, "ChannelStatusReason", c->reason);
    api_set_time(call, into, "ChannelCreationTimestamp", c->created_ms);
    json_t *source = doc_append_object(doc_set_array(into, streams_member));
    doc_set_text(source, "StreamARN", c->settings.stream_arn);
    api_set_time(call, source, "StreamCreationTimestamp", c->stream_created_ms);
    return source;
}

void channel_describe(const api_call *call, const channel *c, json_t *into) {
    const channel_settings *s = &c->settings;
    json_t *source = write_identity(call, c, "StreamConfigurationList", into);
    json_t *records = doc_set_object(source, "RecordConfiguration");
    doc_set_text(records, "RecordFormatType", record_format_names[s->format]);
    doc_set_text(records, "GSRSchemaARN", s->schema_arn);
    doc_set_text(into, "ServiceExecutionRoleARN", s->role_arn);
    write_destination(doc_set_object(into, channel_destination_member(s->kind)), s);
    json_t *logs = doc_set_object(doc_set_object(into, "LoggingConfiguration"), "CloudWatchLogs");
    doc_set_bool(logs, "Enabled", s->logging.is_enabled);
    doc_set_text(logs, "LogGroupName", s->logging.group);
    doc_set_text(logs, "LogStreamName", s->logging.stream);
}

void channel_summarise(const api_call *call, const channel *c, json_t *into) {
    write_identity(call, c, "Streams", into);
    doc_set_text(into, "ChannelDestinationType", destination_kind_names[c->settings.kind]);
}
