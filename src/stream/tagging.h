/* tagging.h: the tags of streams, consumers and channels, by ARN.
 *
 * Failure   ST_NOT_FOUND if there is no such resource. See also store/meta/tags.h.
 * Threads   Any.
 */
#pragma once
#include "stream/streams.h"

MUST_USE status streams_check_exists(stream_service *service, const char *resource_arn, error *err);

// A channel's tags that start "calve:" are settings, fixed at its creation: ST_INVALID.
MUST_USE status streams_add_tags(stream_service *service, const char *resource_arn,
                                 const json_t *tags, error *err);
MUST_USE status streams_remove_tags(stream_service *service, const char *resource_arn,
                                    const json_t *keys, error *err);
MUST_USE status streams_get_tags(stream_service *service, const char *resource_arn, arena *mem,
                                 json_t **out, error *err);
