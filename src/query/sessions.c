#include "query/service.h"

void session_close(query_session *session) {
    engine_close(&session->engine);
    if (session->gateway)
        session->gateway->close(session->gateway);
    session->gateway = NULL;
}

static status session_open(query_service *q, bool needs_engine, query_session *out, error *err) {
    const query_options *options = &q->options;
    TRY(options->gateways.open(options->gateways.context, &out->gateway, err));
    return needs_engine
               ? engine_open(options->rt, &options->engine, out->gateway, &out->engine, err)
               : OK;
}

static query_session take_spare(query_service *q, int64_t least_age_ms) {
    LOCK_SCOPE(&q->lock);
    query_session taken = {0};
    if (monotonic_ms() - q->spare_since_ms >= least_age_ms) {
        taken = q->spare;
        q->spare = (query_session){0};
    }
    return taken;
}

void spare_discard(query_service *q, int64_t least_age_ms) {
    query_session idle = take_spare(q, least_age_ms);
    session_close(&idle);
}

static bool lacks_spare(query_service *q) {
    LOCK_SCOPE(&q->lock);
    return !q->spare.engine && !q->is_stopping;
}

void spare_prepare(query_service *q) {
    SCOPED(session_close) query_session fresh = {0};
    error ignored;
    if (!lacks_spare(q) || failed(session_open(q, true, &fresh, &ignored)))
        return;
    LOCK_SCOPE(&q->lock);
    query_session old = q->spare;
    q->spare = fresh;
    q->spare_since_ms = monotonic_ms();
    fresh = old;
}

status session_find(query_service *q, bool needs_engine, query_session *out, error *err) {
    if (needs_engine)
        *out = take_spare(q, 0);
    if (out->engine && engine_is_alive(out->engine))
        return OK;
    session_close(out);
    return session_open(q, needs_engine, out, err);
}
