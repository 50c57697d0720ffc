#include "base/encoding.h"
#include "net/http/client.h"

#include <arpa/inet.h>
#include <stdlib.h>

static bool has_only(slice text, const char *punctuation) {
    for (size_t i = 0; i < text.len; i++) {
        if (!ascii_is_alnum(text.ptr[i]) && !strchr(punctuation, text.ptr[i]))
            return false;
    }
    return true;
}

status http_url_parse(const char *text, arena *mem, http_url *out, error *err) {
    slice rest = slice_text(text);
    out->is_tls = slice_skip_prefix(&rest, SLICE("https://"));
    if (!out->is_tls && !slice_skip_prefix(&rest, SLICE("http://")))
        return fail(err, ST_INVALID,
                    "'%s' is not an address: it must start with http:// or https://", text);
    slice before_query = slice_cut(&rest, '?');
    slice host = slice_take(before_query, slice_find_byte(before_query, '/'));
    slice path = slice_drop(before_query, host.len);
    if (slice_find_byte(host, '@') != SLICE_NONE)
        return fail(err, ST_INVALID, "an address must not hold a user name or a password");
    if (!host.len || !has_only(host, ".-_:[]") || strpbrk(text, " #\t\r\n"))
        return fail(err, ST_INVALID, "'%s' is not a valid address", text);
    slice default_port = out->is_tls ? SLICE(":443") : SLICE(":80");
    if (slice_ends_with(host, default_port))
        host.len -= default_port.len;
    out->host = arena_text(mem, host);
    out->path = path.len ? arena_text(mem, path) : "/";
    out->query = arena_text(mem, rest);
    return OK;
}

bool http_url_is_loopback(const http_url *url) {
    if (text_equal(url->host, "[::1]") || text_starts_with(url->host, "[::1]:"))
        return true;
    SCOPED(arena_release) arena mem = {0};
    slice rest = slice_text(url->host);
    const char *name = arena_text(&mem, slice_cut(&rest, ':'));
    struct in_addr address;
    return text_equal(name, "localhost") ||
           (text_starts_with(name, "127.") && inet_pton(AF_INET, name, &address) == 1);
}

const char *http_url_base(arena *mem, const char *text) {
    slice base = slice_text(text);
    while (slice_ends_with(base, SLICE("/")))
        base.len--;
    return arena_text(mem, base);
}

void http_append_parameter(buffer *out, const char *name, const char *value) {
    if (!value)
        return;
    if (out->len && out->ptr[out->len - 1] != '?')
        buffer_append_byte(out, '&');
    buffer_format(out, "%s=", name);
    percent_encode(out, slice_text(value), "");
}

const char *aws_own_endpoint(arena *mem, const char *service, const char *region) {
    return arena_format(mem, "https://%s.%s.amazonaws.com%s", service, region,
                        text_starts_with(region, "cn-") ? ".cn" : "");
}

static const char *endpoint_in(arena *mem, const char *variable) {
    const char *given = getenv(variable);
    return given && *given ? http_url_base(mem, given) : NULL;
}

static const char *endpoint_given_for(arena *mem, const char *service) {
    return endpoint_in(
        mem, arena_format(mem, "AWS_ENDPOINT_URL_%s", arena_upper(mem, slice_text(service))));
}

const char *aws_service_endpoint(arena *mem, const char *service, const char *region) {
    return endpoint_given_for(mem, service) ?: aws_own_endpoint(mem, service, region);
}

const char *aws_endpoint(arena *mem, const char *service, const char *region) {
    const char *given = endpoint_given_for(mem, service) ?: endpoint_in(mem, "AWS_ENDPOINT_URL");
    return given ?: aws_own_endpoint(mem, service, region);
}
