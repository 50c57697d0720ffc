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

status check_place_is_retained(channel_source *source, const json_t *place, error *err) {
    SCOPED(arena_release) arena mem = {0};
    int64_t wanted_ms;
    json_t *horizon;
    bool is_after;
    TRY(source_oldest_unread(source, place, &wanted_ms, err));
    TRY(source_place_at(source, SOURCE_OLDEST, &mem, &horizon, err));
    TRY(source_has_reached(source, place, horizon, &is_after, err));
    if (is_after)
        return OK;
    int64_t oldest_ms; // There may be no record between the two.
    TRY(source_oldest_unread(source, horizon, &oldest_ms, err));
    if (wanted_ms < oldest_ms)
        return fail_as(err, ST_CONFLICT, "PositionTrimmed", "They are past their retention.");
    return OK;
}
