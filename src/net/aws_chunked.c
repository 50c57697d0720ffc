/* An aws-chunked body is a run of chunks, the last of them empty, and then any trailers:
 *
 *     <size in hex>[;chunk-signature=<hex>] CRLF <data> CRLF
 *     0[;chunk-signature=<hex>] CRLF
 *     [<name>:<value> CRLF]... [x-amz-trailer-signature:<hex> CRLF] CRLF
 *
 * Each signature covers its chunk and the signature before it, starting from the request's.
 */
#include "net/aws_chunked.h"

#include "base/encoding.h"
#include "net/sigv4_private.h"

#include <inttypes.h>
#include <stdio.h>

#define malformed(err, ...) fail_as(err, ST_INVALID, "MalformedPayload", __VA_ARGS__)
#define incomplete(err, ...) fail_as(err, ST_INVALID, "IncompleteBody", __VA_ARGS__)
#define EMPTY_SHA256 "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

enum { MAX_LINE_BYTES = 1024, MAX_TRAILERS = 16, MAX_SIZE_DIGITS = 15 };

typedef enum { IN_PLAIN_BODY, IN_CHUNK_HEAD, IN_DATA, IN_CHUNK_END, IN_TRAILERS } decoder_state;

struct payload_decoder {
    arena *mem;
    byte_sink to;
    const sigv4_request *signer; // Null unless chunk signatures are checked.
    const char *expected_hash;   // Null unless a plain body's hash is checked.
    const char *announced_trailers;
    bool has_trailers;
    int64_t declared_bytes;
    uint64_t decoded_bytes;

    decoder_state state;
    hasher hash; // Of the plain body, the current chunk, or the trailers.
    uint64_t chunk_bytes_left;
    hex_digest previous_signature;
    hex_digest claimed_signature;
    bool has_trailer_signature;
    http_pairs trailers;
    uint8_t line[MAX_LINE_BYTES];
    size_t line_bytes;
};

static const struct {
    const char *name;
    bool is_signed;
    bool has_trailers;
} chunked_forms[] = {
    {"STREAMING-AWS4-HMAC-SHA256-PAYLOAD", true, false},
    {"STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER", true, true},
    {"STREAMING-UNSIGNED-PAYLOAD-TRAILER", false, true},
};

static bool is_sha256(slice text) {
    for (size_t i = 0; i < text.len; i++) {
        if (hex_digit_value(text.ptr[i]) < 0)
            return false;
    }
    return text.len == (size_t)2 * SHA256_BYTES;
}

static hex_digest copy_signature(slice text) {
    hex_digest copy = {0};
    if (is_sha256(text))
        memcpy(copy.text, text.ptr, text.len);
    return copy;
}

static status choose_form(payload_decoder *d, const char *declared, const sigv4_request *verified,
                          error *err) {
    if (!declared || text_equal(declared, SIGV4_UNSIGNED_PAYLOAD))
        return OK;
    if (is_sha256(slice_text(declared))) {
        d->expected_hash = declared;
        return OK;
    }
    for (size_t i = 0; i < COUNT_OF(chunked_forms); i++) {
        if (!text_equal(declared, chunked_forms[i].name))
            continue;
        d->state = IN_CHUNK_HEAD;
        d->has_trailers = chunked_forms[i].has_trailers;
        if (chunked_forms[i].is_signed && verified) {
            d->signer = verified;
            d->previous_signature = copy_signature(slice_text(verified->signature));
        }
        return OK;
    }
    return malformed(err, "x-amz-content-sha256 must be a SHA-256 in hex, UNSIGNED-PAYLOAD, "
                          "STREAMING-UNSIGNED-PAYLOAD-TRAILER, or "
                          "STREAMING-AWS4-HMAC-SHA256-PAYLOAD with or without -TRAILER.");
}

status payload_open(http_exchange *x, const sigv4_request *verified, byte_sink to,
                    payload_decoder **out, error *err) {
    payload_decoder *d = ARENA_NEW(&x->mem, payload_decoder);
    d->mem = &x->mem;
    d->to = to;
    d->hash = hasher_start(DIGEST_SHA256);
    d->announced_trailers = http_find(&x->headers, "x-amz-trailer");
    const char *declared =
        verified ? verified->payload_hash : http_find(&x->headers, "x-amz-content-sha256");
    TRY(choose_form(d, declared, verified, err));

    const char *name =
        d->state == IN_PLAIN_BODY ? "content-length" : "x-amz-decoded-content-length";
    const char *length = http_find(&x->headers, name);
    d->declared_bytes = HTTP_LENGTH_UNKNOWN;
    if (length && (!slice_to_i64(slice_text(length), &d->declared_bytes) || d->declared_bytes < 0))
        return malformed(err, "The header %s must be a number of bytes.", name);
    *out = d;
    return OK;
}

int64_t payload_length(const payload_decoder *d) {
    return d->declared_bytes;
}

const http_pairs *payload_trailers(const payload_decoder *d) {
    return &d->trailers;
}

static status pass_on(payload_decoder *d, slice data, error *err) {
    d->decoded_bytes += data.len;
    if (d->declared_bytes != HTTP_LENGTH_UNKNOWN && d->decoded_bytes > (uint64_t)d->declared_bytes)
        return incomplete(err, "The body is longer than the %" PRId64 " bytes declared.",
                          d->declared_bytes);
    if (d->signer || d->expected_hash)
        hasher_add(&d->hash, data);
    return sink_write(&d->to, data, err);
}

// Checks the claimed signature against all that has been hashed since the last one.
static status check_signature(payload_decoder *d, bool is_trailer, error *err) {
    if (!d->signer)
        return OK;
    char subject[256];
    snprintf(subject, sizeof subject, "%s\n%s%s", d->previous_signature.text,
             is_trailer ? "" : EMPTY_SHA256 "\n", sigv4_hex(hasher_finish(&d->hash)).text);
    const char *algorithm = is_trailer ? SIGV4_ALGORITHM "-TRAILER" : SIGV4_ALGORITHM "-PAYLOAD";
    hex_digest expected = sigv4_signature(d->signer, algorithm, subject);
    if (!secrets_equal(slice_text(expected.text), slice_text(d->claimed_signature.text)))
        return fail_as(err, ST_UNAUTHENTICATED, "SignatureMismatch",
                       "The signature of the %s ending at byte %" PRIu64 " does not match.",
                       is_trailer ? "trailers after the data" : "chunk", d->decoded_bytes);
    d->previous_signature = expected;
    d->hash = hasher_start(DIGEST_SHA256);
    return OK;
}

static bool parse_size(slice digits, uint64_t *out) {
    *out = 0;
    for (size_t i = 0; i < digits.len; i++) {
        int digit = hex_digit_value(digits.ptr[i]);
        if (digit < 0)
            return false;
        *out = (*out << 4) | (uint64_t)digit;
    }
    return digits.len > 0 && digits.len <= MAX_SIZE_DIGITS;
}

static status read_chunk_head(payload_decoder *d, slice line, error *err) {
    if (!parse_size(slice_cut(&line, ';'), &d->chunk_bytes_left))
        return malformed(err, "An aws-chunked chunk must start with its size in hex.");
    if (d->signer && !slice_skip_prefix(&line, SLICE("chunk-signature=")))
        return malformed(err, "A chunk of a signed aws-chunked body has no chunk-signature.");
    d->claimed_signature = copy_signature(line);
    d->state = d->chunk_bytes_left ? IN_DATA : IN_TRAILERS;
    return d->chunk_bytes_left ? OK : check_signature(d, false, err);
}

static bool is_announced(const payload_decoder *d, slice name) {
    for (slice rest = slice_text(d->announced_trailers); rest.len;) {
        if (slice_equal_folded(slice_trim(slice_cut(&rest, ',')), name))
            return true;
    }
    return false;
}

static status read_trailer(payload_decoder *d, slice line, error *err) {
    if (!line.len)
        return OK; // Clients differ in how many line ends they put here.
    if (!d->has_trailers || d->has_trailer_signature || d->trailers.len == MAX_TRAILERS)
        return malformed(err, "The aws-chunked body goes on after its end.");
    const char *name = arena_lower(d->mem, slice_trim(slice_cut(&line, ':')));
    slice value = slice_trim(line);
    if (text_equal(name, "x-amz-trailer-signature")) {
        d->has_trailer_signature = true;
        d->claimed_signature = copy_signature(value);
        return check_signature(d, true, err);
    }
    if (!is_announced(d, slice_text(name)))
        return malformed(err, "The body has a trailer that x-amz-trailer does not announce.");
    http_pair trailer = {name, arena_text(d->mem, value)};
    VEC_PUSH_IN(d->mem, &d->trailers, trailer);
    hasher_add(&d->hash, slice_text(arena_format(d->mem, "%s:%s\n", name, trailer.value)));
    return OK;
}

static status read_line(payload_decoder *d, slice line, error *err) {
    if (d->state == IN_CHUNK_HEAD)
        return read_chunk_head(d, line, err);
    if (d->state == IN_TRAILERS)
        return read_trailer(d, line, err);
    if (line.len)
        return malformed(err, "An aws-chunked chunk is longer than its declared size.");
    d->state = IN_CHUNK_HEAD;
    return check_signature(d, false, err);
}

static status end_line(payload_decoder *d, error *err) {
    slice line = slice_trim(slice_of(d->line, d->line_bytes));
    d->line_bytes = 0;
    return read_line(d, line, err);
}

static status gather_line(payload_decoder *d, slice *received, error *err) {
    slice part = slice_take(*received, slice_find_byte(*received, '\n'));
    bool is_whole = part.len < received->len;
    *received = slice_drop(*received, part.len + 1);
    if (part.len > MAX_LINE_BYTES - d->line_bytes)
        return malformed(err, "The body is not aws-chunked, as x-amz-content-sha256 says it is.");
    memcpy(d->line + d->line_bytes, part.ptr, part.len);
    d->line_bytes += part.len;
    return is_whole ? end_line(d, err) : OK;
}

status payload_write(payload_decoder *d, slice received, error *err) {
    if (d->state == IN_PLAIN_BODY)
        return pass_on(d, received, err);
    while (received.len) {
        if (d->state != IN_DATA) {
            TRY(gather_line(d, &received, err));
            continue;
        }
        slice data = slice_take(received, d->chunk_bytes_left);
        received = slice_drop(received, data.len);
        d->chunk_bytes_left -= data.len;
        if (!d->chunk_bytes_left)
            d->state = IN_CHUNK_END;
        TRY(pass_on(d, data, err));
    }
    return OK;
}

static status check_trailers(payload_decoder *d, error *err) {
    TRY(end_line(d, err));
    if (d->signer && d->trailers.len && !d->has_trailer_signature)
        return malformed(err, "The trailers of a signed body need an x-amz-trailer-signature.");
    if (d->announced_trailers && !d->trailers.len)
        return malformed(err, "The trailer that x-amz-trailer announces is missing.");
    return OK;
}

status payload_finish(payload_decoder *d, error *err) {
    if (d->state == IN_TRAILERS)
        TRY(check_trailers(d, err));
    else if (d->state != IN_PLAIN_BODY)
        return incomplete(err, "The aws-chunked body ends before its last, empty chunk.");
    if (d->declared_bytes != HTTP_LENGTH_UNKNOWN && d->decoded_bytes != (uint64_t)d->declared_bytes)
        return incomplete(err, "The body has %" PRIu64 " bytes, not the %" PRId64 " declared.",
                          d->decoded_bytes, d->declared_bytes);
    if (!d->expected_hash)
        return OK;
    hex_digest actual = sigv4_hex(hasher_finish(&d->hash));
    if (!slice_equal_folded(slice_text(actual.text), slice_text(d->expected_hash)))
        return fail_as(err, ST_INVALID, "PayloadMismatch",
                       "The body's SHA-256 is %s, which is not its x-amz-content-sha256.",
                       actual.text);
    return OK;
}
