#include "delivery/channel_source.h"

#include "stream/holds.h"

status channel_open_source(const delivery_dependencies *uses, const channel *c,
                           channel_source **out, error *err) {
    SCOPED(stream_release) stream *s = NULL;
    TRY(streams_find_arn(uses->streams, c->settings.stream_arn, &s, err));
    *out = stream_open_source(s, c->arn);
    return OK;
}
