#include "delivery/channel_source.h"

#include "catalog/destinations.h"
#include "stream/holds.h"

status channel_open_source(const delivery_dependencies *uses, const channel *c,
                           channel_source **out, error *err) {
    if (c->settings.outside) {
        *out = destinations_open_source(uses->destinations, c->settings.outside, uses->rt);
        return OK;
    }
    SCOPED(stream_release) stream *s = NULL;
    TRY(streams_find_arn(uses->streams, c->settings.stream_arn, &s, err));
    *out = stream_open_source(s, c->arn);
    return OK;
}
