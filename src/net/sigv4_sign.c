#include "base/calendar.h"
#include "base/encoding.h"
#include "net/sigv4_private.h"

hex_digest sigv4_hex(digest d) {
    hex_digest hex;
    hex_write(hex.text, digest_view(&d));
    return hex;
}

bool sigv4_is_s3(const sigv4_request *request) {
    return text_equal(request->signing_name, "s3");
}

digest sigv4_signing_key(const sigv4_request *request, const char *secret) {
    SCOPED(buffer_release) buffer seed = {0};
    buffer_append(&seed, SLICE("AWS4"));
    buffer_append_text(&seed, secret);
    digest key = hmac_sha256(buffer_view(&seed), slice_text(request->date));
    key = hmac_sha256(digest_view(&key), slice_text(request->region));
    key = hmac_sha256(digest_view(&key), slice_text(request->signing_name));
    return hmac_sha256(digest_view(&key), SLICE("aws4_request"));
}

// Gives escaped text the one spelling that SigV4 allows. Malformed escapes count as plain text.
static void append_respelled(buffer *out, slice escaped, const char *keep) {
    SCOPED(buffer_release) buffer plain = {0};
    percent_encode(out, percent_decode(&plain, escaped) ? buffer_view(&plain) : escaped, keep);
}

// S3 signs a path escaped once. Other services escape what was sent once more, whatever it was.
static void append_path(buffer *out, const sigv4_request *request, slice path) {
    if (!sigv4_is_s3(request)) {
        percent_encode(out, path, "/");
        return;
    }
    while (path.len) {
        slice segment = slice_take(path, slice_find_byte(path, '/'));
        append_respelled(out, segment, "");
        if (segment.len < path.len)
            buffer_append_byte(out, '/');
        path = slice_drop(path, segment.len + 1);
    }
}

// A plus sign is a space here as it is in http_parse_query, so a signature covers one meaning.
static const char *respell_parameter(arena *mem, slice escaped) {
    char *spaced = arena_text(mem, escaped);
    for (char *plus = strchr(spaced, '+'); plus; plus = strchr(plus, '+'))
        *plus = ' ';
    SCOPED(buffer_release) buffer text = {0};
    append_respelled(&text, slice_text(spaced), "");
    return arena_text(mem, buffer_view(&text));
}

static int compare_pairs(const void *left, const void *right) {
    const http_pair *a = left;
    const http_pair *b = right;
    return strcmp(a->name, b->name) ?: strcmp(a->value, b->value);
}

static void append_query(buffer *out, const sigv4_request *request, const canonical_parts *parts) {
    SCOPED(arena_release) arena mem = {0};
    http_pairs pairs = {0};
    for (slice rest = slice_text(parts->query); rest.len;) {
        slice value = slice_cut(&rest, '&');
        if (!value.len)
            continue;
        const char *name = respell_parameter(&mem, slice_cut(&value, '='));
        if (!request->is_presigned || !text_equal(name, "X-Amz-Signature"))
            VEC_PUSH_IN(&mem, &pairs, (http_pair){name, respell_parameter(&mem, value)});
    }
    if (!parts->keeps_query_order)
        VEC_SORT(&pairs, compare_pairs);
    VEC_EACH (pair, &pairs)
        buffer_format(out, "%s%s=%s", pair == pairs.items ? "" : "&", pair->name, pair->value);
}

static void append_with_single_spaces(buffer *out, slice value) {
    uint8_t *into = buffer_reserve(out, value.len);
    size_t count = 0;
    for (size_t i = 0; i < value.len; i++) {
        uint8_t c = value.ptr[i] == '\t' ? ' ' : value.ptr[i];
        if (c != ' ' || count == 0 || into[count - 1] != ' ')
            into[count++] = c;
    }
    out->len += count;
}

static void append_header(buffer *out, slice name, const http_pairs *headers) {
    buffer_append(out, name);
    buffer_append_byte(out, ':');
    // Over HTTP/2 the JavaScript SDK signs the host under that protocol's name for it.
    if (slice_is(name, ":authority"))
        name = SLICE("host");
    size_t matches = 0;
    VEC_EACH (header, headers) {
        if (!slice_is(name, header->name))
            continue;
        if (matches++)
            buffer_append_byte(out, ',');
        append_with_single_spaces(out, slice_trim(slice_text(header->value)));
    }
    buffer_append_byte(out, '\n');
}

void sigv4_canonical_request(const sigv4_request *request, const canonical_parts *parts,
                             buffer *out) {
    buffer_reserve(out, 1024);
    buffer_append_text(out, parts->method);
    buffer_append_byte(out, '\n');
    append_path(out, request, slice_text(parts->path));
    buffer_append_byte(out, '\n');
    append_query(out, request, parts);
    buffer_append_byte(out, '\n');
    for (slice names = slice_text(request->signed_headers); names.len;)
        append_header(out, slice_cut(&names, ';'), parts->headers);
    buffer_format(out, "\n%s\n%s", request->signed_headers, parts->payload_hash);
}

hex_digest sigv4_signature(const sigv4_request *request, const char *algorithm,
                           const char *subject) {
    SCOPED(buffer_release) buffer text = {0};
    buffer_format(&text, "%s\n%s\n%s/%s/%s/aws4_request\n%s", algorithm, request->timestamp,
                  request->date, request->region, request->signing_name, subject);
    return sigv4_hex(hmac_sha256(digest_view(&request->signing_key), buffer_view(&text)));
}

hex_digest sigv4_request_signature(const sigv4_request *request, slice canonical_request) {
    hex_digest hash = sigv4_hex(digest_of(DIGEST_SHA256, canonical_request));
    return sigv4_signature(request, SIGV4_ALGORITHM, hash.text);
}

static const char *list_names(const http_pairs *headers, arena *mem) {
    SCOPED(vec_release) http_pairs sorted = {0};
    VEC_EACH (header, headers) {
        if (!http_find(&sorted, header->name))
            VEC_PUSH(&sorted, *header);
    }
    VEC_SORT(&sorted, compare_pairs);
    SCOPED(buffer_release) buffer names = {0};
    VEC_EACH (header, &sorted)
        buffer_format(&names, "%s%s", names.len ? ";" : "", header->name);
    return arena_text(mem, buffer_view(&names));
}

void sigv4_sign(const sigv4_message *message, const aws_keys *keys, arena *mem,
                http_pairs *headers) {
    const char *timestamp = arena_copy_text(mem, time_to_text(message->now_ms, TIME_COMPACT).text);
    const char *payload_hash = message->body_hash;
    if (!payload_hash)
        payload_hash =
            arena_copy_text(mem, sigv4_hex(digest_of(DIGEST_SHA256, message->body)).text);
    VEC_PUSH_IN(mem, headers, (http_pair){"host", message->host});
    VEC_PUSH_IN(mem, headers, (http_pair){"x-amz-date", timestamp});
    VEC_PUSH_IN(mem, headers, (http_pair){"x-amz-content-sha256", payload_hash});
    if (keys->session_token)
        VEC_PUSH_IN(mem, headers, (http_pair){"x-amz-security-token", keys->session_token});

    sigv4_request request = {
        .date = arena_format(mem, "%.8s", timestamp),
        .region = message->region,
        .signing_name = message->signing_name,
        .timestamp = timestamp,
        .signed_headers = list_names(headers, mem),
    };
    request.signing_key = sigv4_signing_key(&request, keys->secret);
    canonical_parts parts = {message->method, message->path, message->query, headers, payload_hash};
    SCOPED(buffer_release) buffer canonical = {0};
    sigv4_canonical_request(&request, &parts, &canonical);
    const char *authorization = arena_format(
        mem, SIGV4_ALGORITHM " Credential=%s/%s/%s/%s/aws4_request, SignedHeaders=%s, Signature=%s",
        keys->key_id, request.date, request.region, request.signing_name, request.signed_headers,
        sigv4_request_signature(&request, buffer_view(&canonical)).text);
    VEC_PUSH_IN(mem, headers, (http_pair){"authorization", authorization});
}
