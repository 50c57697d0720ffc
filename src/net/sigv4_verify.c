#include "base/calendar.h"
#include "base/clock.h"
#include "net/sigv4_private.h"

#define malformed(err, ...) fail_as(err, ST_UNAUTHENTICATED, "MalformedAuthorization", __VA_ARGS__)
#define expired(err, ...) fail_as(err, ST_UNAUTHENTICATED, "RequestExpired", __VA_ARGS__)

enum { MAX_PRESIGNED_SECONDS = 7 * 24 * 3600, MAX_SCOPE_PART_BYTES = 64, MAX_SIGNED_HEADERS = 256 };

static bool has_parameter(const char *query, slice name) {
    for (slice rest = slice_text(query); rest.len;) {
        slice pair = slice_cut(&rest, '&');
        if (slice_equal(slice_cut(&pair, '='), name))
            return true;
    }
    return false;
}

static const char *aws_authorization(const http_exchange *x) {
    const char *header = http_find(&x->headers, "authorization");
    return text_starts_with(header, "AWS") ? header : NULL;
}

bool sigv4_is_present(const http_exchange *x) {
    return aws_authorization(x) || has_parameter(x->query, SLICE("X-Amz-Algorithm")) ||
           has_parameter(x->query, SLICE("X-Amz-Signature")) ||
           has_parameter(x->query, SLICE("AWSAccessKeyId"));
}

// Parsing

// Regions and signing names end up in ARNs and paths.
static bool is_scope_name(slice text) {
    for (size_t i = 0; i < text.len; i++) {
        if (!ascii_is_alnum(text.ptr[i]) && text.ptr[i] != '-' && text.ptr[i] != '_')
            return false;
    }
    return text.len > 0 && text.len <= MAX_SCOPE_PART_BYTES;
}

static status parse_credential(slice text, arena *mem, sigv4_request *out, error *err) {
    slice key_id = slice_cut(&text, '/');
    slice date = slice_cut(&text, '/');
    slice region = slice_cut(&text, '/');
    slice signing_name = slice_cut(&text, '/');
    if (!key_id.len || !is_scope_name(date) || !is_scope_name(region) ||
        !is_scope_name(signing_name) || !slice_is(text, "aws4_request"))
        return malformed(err, "The signature's Credential must have the form "
                              "KEY_ID/YYYYMMDD/REGION/SERVICE/aws4_request.");
    out->key_id = arena_text(mem, key_id);
    out->date = arena_text(mem, date);
    out->region = arena_text(mem, region);
    out->signing_name = arena_text(mem, signing_name);
    return OK;
}

static status unsupported_algorithm(error *err) {
    return malformed(err, "The only signature supported is " SIGV4_ALGORITHM
                          ". Set the client to Signature Version 4 (s3v4 for boto3's S3 URLs).");
}

static const char *timestamp_from_headers(http_exchange *x) {
    const char *timestamp = http_find(&x->headers, "x-amz-date");
    if (timestamp)
        return timestamp;
    const char *date = http_find(&x->headers, "date");
    int64_t date_ms;
    if (!date || !time_from_text(slice_text(date), TIME_HTTP, &date_ms))
        return date;
    return arena_copy_text(&x->mem, time_to_text(date_ms, TIME_COMPACT).text);
}

static status parse_header(http_exchange *x, slice header, sigv4_request *out, error *err) {
    if (!slice_skip_prefix(&header, SLICE(SIGV4_ALGORITHM " ")))
        return unsupported_algorithm(err);
    slice credential = {0};
    while (header.len) {
        slice part = slice_trim(slice_cut(&header, ','));
        if (slice_skip_prefix(&part, SLICE("Credential=")))
            credential = part;
        else if (slice_skip_prefix(&part, SLICE("SignedHeaders=")))
            out->signed_headers = arena_text(&x->mem, part);
        else if (slice_skip_prefix(&part, SLICE("Signature=")))
            out->signature = arena_text(&x->mem, part);
    }
    out->timestamp = timestamp_from_headers(x);
    out->session_token = http_find(&x->headers, "x-amz-security-token");
    return parse_credential(credential, &x->mem, out, err);
}

static status parse_query(http_exchange *x, sigv4_request *out, error *err) {
    http_pairs query;
    if (failed(http_parse_query(slice_text(x->query), &x->mem, &query, err)))
        return malformed(err, "The presigned URL is malformed: %s.", err->text);
    if (!text_equal(http_find(&query, "X-Amz-Algorithm"), SIGV4_ALGORITHM))
        return unsupported_algorithm(err);
    uint64_t seconds;
    if (!slice_to_u64(slice_text(http_find(&query, "X-Amz-Expires")), &seconds) ||
        seconds > MAX_PRESIGNED_SECONDS)
        return malformed(err, "X-Amz-Expires must be a number of seconds, at most %d (a week).",
                         MAX_PRESIGNED_SECONDS);
    out->is_presigned = true;
    out->valid_for_ms = (int64_t)seconds * SECOND_MS;
    out->signed_headers = http_find(&query, "X-Amz-SignedHeaders");
    out->signature = http_find(&query, "X-Amz-Signature");
    out->timestamp = http_find(&query, "X-Amz-Date");
    out->session_token = http_find(&query, "X-Amz-Security-Token");
    out->payload_hash = out->payload_hash ?: http_find(&query, "X-Amz-Content-Sha256");
    return parse_credential(slice_text(http_find(&query, "X-Amz-Credential")), &x->mem, out, err);
}

// A name given twice would let a short request grow into a huge canonical one.
static status check_signed_headers(const sigv4_request *request, error *err) {
    slice names[MAX_SIGNED_HEADERS];
    size_t count = 0;
    for (slice rest = slice_text(request->signed_headers); rest.len; count++) {
        if (count == MAX_SIGNED_HEADERS)
            return malformed(err, "A signature may cover at most %d headers.", MAX_SIGNED_HEADERS);
        names[count] = slice_cut(&rest, ';');
        for (size_t i = 0; i < count; i++) {
            if (slice_equal(names[i], names[count]))
                return malformed(err, "SignedHeaders names a header twice.");
        }
    }
    return OK;
}

status sigv4_parse(http_exchange *x, sigv4_request *out, error *err) {
    *out = (sigv4_request){.payload_hash = http_find(&x->headers, "x-amz-content-sha256")};
    const char *header = aws_authorization(x);
    TRY(header ? parse_header(x, slice_text(header), out, err) : parse_query(x, out, err));
    if (!out->signed_headers || !out->signature)
        return malformed(err, "The signature needs Credential, SignedHeaders and Signature.");
    if (!time_from_text(slice_text(out->timestamp), TIME_COMPACT, &out->signed_at_ms))
        return malformed(err, "A signed request needs an X-Amz-Date such as 20260902T041500Z.");
    if (!slice_is(slice_take(slice_text(out->timestamp), 8), out->date))
        return malformed(err, "The Credential's date, %s, is not the date of X-Amz-Date, %s.",
                         out->date, out->timestamp);
    if (out->session_token && !*out->session_token)
        out->session_token = NULL;
    return check_signed_headers(out, err);
}

// Checking

static status check_time(const sigv4_request *request, int64_t now_ms, error *err) {
    int minutes = sigv4_is_s3(request) ? 15 : 5;
    int64_t age_ms = now_ms - request->signed_at_ms;
    if (age_ms < -minutes * MINUTE_MS)
        return expired(err,
                       "Signature not yet current: %s is still later than %s (the server's time) "
                       "plus %d minutes. Check the client's clock.",
                       request->timestamp, time_to_text(now_ms, TIME_COMPACT).text, minutes);
    if (request->is_presigned && age_ms > request->valid_for_ms)
        return expired(
            err, "Request has expired: the presigned URL was good until %s.",
            time_to_text(request->signed_at_ms + request->valid_for_ms, TIME_RFC3339).text);
    if (!request->is_presigned && age_ms > minutes * MINUTE_MS)
        return expired(err,
                       "Signature expired: %s is now earlier than %s (the server's time) less %d "
                       "minutes. Check the client's clock.",
                       request->timestamp, time_to_text(now_ms, TIME_COMPACT).text, minutes);
    return OK;
}

static bool is_signed(const sigv4_request *request, const char *name) {
    for (slice rest = slice_text(request->signed_headers); rest.len;) {
        if (slice_is(slice_cut(&rest, ';'), name))
            return true;
    }
    return false;
}

// Whether adding this header to someone else's signed request could change what it does.
static bool must_be_signed(const sigv4_request *request, const char *name) {
    static const char *const harmless[] = {
        "x-amz-content-sha256", "x-amz-date", "x-amz-security-token", "x-amz-user-agent", NULL,
    };
    if (!sigv4_is_s3(request))
        return text_equal(name, "x-amz-target");
    return text_starts_with(name, "x-amz-") && text_index(harmless, name) < 0;
}

static status check_coverage(const sigv4_request *request, const http_exchange *x, error *err) {
    if (!is_signed(request, "host") && !is_signed(request, ":authority"))
        return malformed(err, "The signature must cover the Host header.");
    VEC_EACH (header, &x->headers) {
        if (must_be_signed(request, header->name) && !is_signed(request, header->name))
            return malformed(err, "The header %s is in the request but was not signed.",
                             header->name);
    }
    return OK;
}

static bool signature_matches(const sigv4_request *request, const canonical_parts *parts) {
    SCOPED(buffer_release) buffer canonical = {0};
    sigv4_canonical_request(request, parts, &canonical);
    hex_digest expected = sigv4_request_signature(request, buffer_view(&canonical));
    return secrets_equal(slice_text(expected.text), slice_text(request->signature));
}

static status check_signature(const sigv4_request *request, const http_exchange *x,
                              const char *payload_hash, error *err) {
    canonical_parts parts = {x->method, x->path, x->query, &x->headers, payload_hash};
    if (signature_matches(request, &parts))
        return OK;
    parts.keeps_query_order = true; // DuckDB and curl sign the query in the order that they send.
    if (*x->query && signature_matches(request, &parts))
        return OK;
    return fail_as(err, ST_UNAUTHENTICATED, "SignatureMismatch",
                   "The request signature we calculated does not match the signature you provided. "
                   "Check the secret key for %s, and that no proxy changes the path, the body or "
                   "the signed headers (%s). The server saw the host %s.",
                   request->key_id, request->signed_headers, http_find(&x->headers, "host") ?: "");
}

// Only S3 lets the client declare the payload's hash, or decline to.
static const char *declared_hash(const sigv4_request *request, sigv4_body body) {
    if (!sigv4_is_s3(request) && body == SIGV4_BODY_WHOLE)
        return NULL;
    if (request->is_presigned && !request->payload_hash)
        return SIGV4_UNSIGNED_PAYLOAD;
    return request->payload_hash;
}

static status check_whole_body(const char *declared, slice body, error *err) {
    if (text_equal(declared, SIGV4_UNSIGNED_PAYLOAD))
        return OK;
    if (text_starts_with(declared, "STREAMING-"))
        return fail_as(err, ST_INVALID, "PayloadMismatch",
                       "Only PutObject and UploadPart take an aws-chunked body.");
    hex_digest actual = sigv4_hex(digest_of(DIGEST_SHA256, body));
    if (!slice_equal_folded(slice_text(actual.text), slice_text(declared)))
        return fail_as(err, ST_INVALID, "PayloadMismatch",
                       "The body's SHA-256 is %s, which is not its x-amz-content-sha256.",
                       actual.text);
    return OK;
}

status sigv4_verify(sigv4_request *request, http_exchange *x, const char *secret, int64_t now_ms,
                    sigv4_body body, error *err) {
    TRY(check_time(request, now_ms, err));
    TRY(check_coverage(request, x, err));
    request->signing_key = sigv4_signing_key(request, secret);
    const char *declared = declared_hash(request, body);
    if (declared) {
        TRY(check_signature(request, x, declared, err));
        return body == SIGV4_BODY_WHOLE ? check_whole_body(declared, x->body, err) : OK;
    }
    if (body == SIGV4_BODY_STREAMED)
        return malformed(err, "An upload needs the header x-amz-content-sha256: the body's SHA-256 "
                              "in hex, or " SIGV4_UNSIGNED_PAYLOAD ".");
    return check_signature(request, x, sigv4_hex(digest_of(DIGEST_SHA256, x->body)).text, err);
}
