#include "api/kinesis/common.h"
#include "api/kinesis/wire.h"

// clang-format off
#define REFUSED(title, why) {.name = title, .action = "kinesis:" title, .unsupported = why}
// clang-format on

#define NO_KMS "Calve has no KMS. Encrypt the disk that holds its data directory."
#define NO_QUEUES "Calve has no Kinesis queues. Read the stream with GetRecords or a consumer."

static const api_operation refused_operations[] = {
    REFUSED("StartStreamEncryption", NO_KMS),
    REFUSED("StopStreamEncryption", NO_KMS),
    REFUSED("CreateQueue", NO_QUEUES),
    REFUSED("DescribeQueue", NO_QUEUES),
    REFUSED("ListQueues", NO_QUEUES),
    REFUSED("UpdateQueue", NO_QUEUES),
    REFUSED("DeleteQueue", NO_QUEUES),
    REFUSED("ReceiveQueueRecords", NO_QUEUES),
    REFUSED("AcknowledgeQueueRecords", NO_QUEUES),
    REFUSED("UpdateQueueRecordsVisibility", NO_QUEUES),
    REFUSED("ReceiveDeadLetterQueueRecords", NO_QUEUES),
    REFUSED("AcknowledgeDeadLetterQueueRecords", NO_QUEUES),
    REFUSED("RestoreDeadLetterQueueRecords", NO_QUEUES),
    REFUSED("UpdateDeadLetterQueueRecordsVisibility", NO_QUEUES),
    {0},
};

static const api_error_name error_names[] = {
    {ST_INVALID, NULL, 400, "InvalidArgumentException"},
    {ST_INVALID, "ExpiredIterator", 400, "ExpiredIteratorException"},
    {ST_INVALID, "ExpiredNextToken", 400, "ExpiredNextTokenException"},
    {ST_CANCELLED, "DryRun", 400, "DryRunOperationException"},
    {ST_NOT_FOUND, NULL, 400, "ResourceNotFoundException"},
    {ST_NOT_FOUND, "UnknownOperation", 400, "UnknownOperationException"},
    {ST_EXISTS, NULL, 400, "ResourceInUseException"},
    {ST_IN_USE, NULL, 400, "ResourceInUseException"},
    {ST_CONFLICT, NULL, 400, "ResourceInUseException"},
    {ST_THROTTLED, NULL, 400, "ProvisionedThroughputExceededException"},
    {ST_DENIED, NULL, 400, "AccessDeniedException"},
    {ST_IO, NULL, 500, "InternalFailureException"},
    {ST_CORRUPT, NULL, 500, "InternalFailureException"},
    {0},
};

const api_service kinesis_service = {
    .title = "Kinesis Data Streams",
    .signing_names = TEXTS("kinesis"),
    .target_prefix = "Kinesis_20131202",
    .protocol = kinesis_protocol,
    .operations =
        (const api_operation *const[]){
            kinesis_put_operations,
            kinesis_read_operations,
            kinesis_stream_operations,
            kinesis_setting_operations,
            kinesis_shard_operations,
            kinesis_consumer_operations,
            kinesis_tag_operations,
            kinesis_policy_operations,
            kinesis_channel_operations,
            refused_operations,
            NULL,
        },
    .errors = error_names,
};
