// Headers and queries. Clients use these too, and must link nothing of the server.
#include "base/encoding.h"
#include "net/http/exchange.h"

const char *http_find(const http_pairs *pairs, const char *name) {
    VEC_EACH (pair, pairs) {
        if (strcmp(pair->name, name) == 0)
            return pair->value;
    }
    return NULL;
}

static status decode_component(slice text, arena *mem, const char **out, error *err) {
    char *spaced = arena_text(mem, text);
    for (char *plus = strchr(spaced, '+'); plus; plus = strchr(plus, '+'))
        *plus = ' ';
    SCOPED(buffer_release) buffer decoded = {0};
    if (!percent_decode(&decoded, slice_of(spaced, text.len)))
        return fail(err, ST_INVALID, "a query or form has a %% without two hex digits after it");
    if (slice_find_byte(buffer_view(&decoded), 0) != SLICE_NONE)
        return fail(err, ST_INVALID, "a query or form holds a NUL character");
    *out = arena_text(mem, buffer_view(&decoded));
    return OK;
}

status http_parse_query(slice query, arena *mem, http_pairs *out, error *err) {
    *out = (http_pairs){0};
    while (query.len) {
        slice value = slice_cut(&query, '&');
        if (!value.len)
            continue;
        slice name = slice_cut(&value, '=');
        http_pair pair;
        TRY(decode_component(name, mem, &pair.name, err));
        TRY(decode_component(value, mem, &pair.value, err));
        VEC_PUSH_IN(mem, out, pair);
    }
    return OK;
}
