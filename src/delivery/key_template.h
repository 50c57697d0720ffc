/* key_template.h: the names of a bucket channel's objects, from AWS's OutputKeyTemplate. */
#pragma once
#include "delivery/channel.h"

#define DEFAULT_KEY_TEMPLATE                                                                       \
    "kinesis-channel/!{channel-name}/!{channel-id}/!{yyyy}/!{MM}/!{dd}/!{HH}/"                     \
    "!{channel-name}-!{channel-id}-!{yyyy}-!{MM}-!{dd}-!{HH}-!{mm}!{extension}"

// Fills in the channel's template and puts `suffix` before its extension. A template that breaks a
// rule is ST_INVALID, of kind "Validation", whatever the time and the suffix.
MUST_USE status key_template_expand(const channel *c, int64_t time_ms, const char *suffix,
                                    arena *mem, const char **key, error *err);
