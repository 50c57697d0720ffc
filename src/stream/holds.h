/* holds.h: a channel's claim on its stream, and the source through which it reads.
 *
 * Promise   While a hold exists its stream cannot be deleted or made provisioned, and retention
 *           drops nothing that the holder has not released (source_release). That is so on
 *           whichever node the holder runs. A hold is durable; what it has released need not be.
 * Threads   Any.
 */
#pragma once
#include "stream/source.h"
#include "stream/streams.h"

// Both join the caller's write transaction, so a hold comes and goes together with its channel.
// Attaching to a provisioned stream is ST_INVALID, of kind "Validation", in AWS's words.
MUST_USE status stream_attach(stream *s, meta_txn *txn, const char *channel_arn, error *err);
MUST_USE status stream_detach(meta_txn *txn, const char *channel_arn, error *err);

MUST_USE status stream_count_holds(stream *s, int64_t *out, error *err);

// The stream as a channel's source. It keeps a handle of its own. With a null ARN, it is only
// for reading: it must not be released.
channel_source *stream_open_source(stream *s, const char *channel_arn);
