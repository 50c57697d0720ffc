#include "net/credentials.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/sync.h"

#define RENEW_AHEAD_MS (10 * MINUTE_MS)
#define RETRY_AFTER_MS (10 * SECOND_MS)

struct credentials {
    keys_fetcher fetch; // Null for fixed keys.
    void (*release)(void *context);
    void *context;

    mutex lock;
    arena mem;
    aws_keys keys; // With a null key_id until the first fetch.
    int64_t renew_at_ms;
};

aws_keys aws_keys_copy(const aws_keys *keys, arena *mem) {
    return (aws_keys){arena_copy_text(mem, keys->key_id), arena_copy_text(mem, keys->secret),
                      arena_copy_text(mem, keys->session_token), keys->expires_ms};
}

credentials *credentials_fixed(const aws_keys *keys) {
    credentials *c = NEW(credentials);
    c->keys = aws_keys_copy(keys, &c->mem);
    return c;
}

credentials *credentials_renewed_by(keys_fetcher fetch, void (*release)(void *), void *context) {
    credentials *c = NEW(credentials);
    c->fetch = fetch;
    c->release = release;
    c->context = context;
    return c;
}

void credentials_close(credentials **c) {
    if (!*c)
        return;
    if ((*c)->release)
        (*c)->release((*c)->context);
    arena_release(&(*c)->mem);
    memory_free(*c);
    *c = NULL;
}

static bool still_hold(const aws_keys *keys, int64_t now_ms) {
    return keys->key_id && (!keys->expires_ms || now_ms < keys->expires_ms);
}

static status renew(credentials *c, int64_t now_ms, error *err) {
    SCOPED(arena_release) arena scratch = {0};
    aws_keys fresh = {0};
    status result = c->fetch(c->context, &scratch, &fresh, err);
    if (failed(result)) {
        c->renew_at_ms = now_ms + RETRY_AFTER_MS;
        return still_hold(&c->keys, system_time_ms()) ? OK : result;
    }
    arena_release(&c->mem);
    c->keys = aws_keys_copy(&fresh, &c->mem);
    // Short-lived keys are used for half their life, so that not every request renews them.
    int64_t ahead_ms = MIN(RENEW_AHEAD_MS, (fresh.expires_ms - now_ms) / 2);
    c->renew_at_ms = fresh.expires_ms ? fresh.expires_ms - ahead_ms : INT64_MAX;
    return OK;
}

status credentials_get(credentials *c, arena *mem, aws_keys *out, error *err) {
    LOCK_SCOPE(&c->lock);
    int64_t now_ms = system_time_ms();
    if (c->fetch && (now_ms >= c->renew_at_ms || !still_hold(&c->keys, now_ms)))
        TRY(renew(c, now_ms, err));
    *out = aws_keys_copy(&c->keys, mem);
    return OK;
}

bool credentials_invalidate(credentials *c) {
    LOCK_SCOPE(&c->lock);
    c->renew_at_ms = 0;
    return c->fetch != NULL;
}
