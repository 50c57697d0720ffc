/* channel_members.h: channels as the Kinesis API spells them. */
#pragma once
#include "api/kinesis/kinesis.h"
#include "delivery/delivery.h"

extern const shape create_channel_input[];
extern const shape update_channel_input[];

MUST_USE status channel_settings_from_input(api_call *call, channel_settings *out, error *err);
channel_logging channel_logging_from_input(const api_call *call);
const char *channel_destination_member(destination_kind kind);

void channel_describe(const api_call *call, const channel *c, json_t *into);
void channel_summarise(const api_call *call, const channel *c, json_t *into);

#define CHANNEL_ARN_MEMBER                                                                         \
    {                                                                                              \
        "ChannelARN",     SHAPE_STRING,                                                            \
        .required = true, .min = 1,                                                                \
        .max = 2048,      .pattern = "arn:aws.*:kinesis:.*:[0-9]{12}:channel/[^[:space:]]+"}
#define STREAM_ARN_OF_CHANNEL                                                                      \
    {"StreamARN", SHAPE_STRING, .required = true,                                                  \
     .min = 1,    .max = 2048,  .pattern = STREAM_ARN_PATTERN}
