#include "api/core/origin_guard.h"

#include "net/http/client.h"

static slice name_of(const http_url *url) {
    slice host = slice_text(url->host);
    return slice_cut(&host, ':');
}

// S3 clients put a bucket's name in front.
static bool is_at_or_under(slice name, slice domain) {
    if (name.len < domain.len)
        return false;
    size_t extra = name.len - domain.len;
    return slice_equal_folded(slice_drop(name, extra), domain) &&
           (extra == 0 || name.ptr[extra - 1] == '.');
}

static bool is_own_host(api_call *call, const char *host) {
    http_url url;
    http_url advertised;
    error malformed;
    if (failed(http_url_parse(arena_format(call->mem, "http://%s", host), call->mem, &url,
                              &malformed)))
        return false;
    if (http_url_is_loopback(&url) || is_at_or_under(name_of(&url), SLICE("localhost")))
        return true;
    const char *advertised_url = call->services->advertised_url;
    return advertised_url &&
           succeeded(http_url_parse(advertised_url, call->mem, &advertised, &malformed)) &&
           is_at_or_under(name_of(&url), name_of(&advertised));
}

status api_check_host(api_call *call, error *err) {
    const char *host = http_find(&call->http->headers, "host");
    if (!host || is_own_host(call, host))
        return OK;
    return fail(err, ST_DENIED,
                "With --no-auth the Host must be loopback or that of --advertise, not '%s'. "
                "--insecure lifts this.",
                host);
}

status api_check_origin(api_call *call, error *err) {
    const char *origin = http_find(&call->http->headers, "origin");
    if (!origin || text_equal(origin, call->services->advertised_url))
        return OK;
    const char *scheme_end = strstr(origin, "://");
    if (scheme_end &&
        text_equal(scheme_end + strlen("://"), http_find(&call->http->headers, "host")))
        return OK;
    return fail(err, ST_DENIED, "A page from '%s' cannot call this server without a signature.",
                origin);
}
