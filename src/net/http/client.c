#include "net/http/client.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sync.h"
#include "net/http/curl_library.h"

#include <stdlib.h>

enum {
    DEFAULT_ATTEMPTS = 6,
    FIRST_BACKOFF_MS = 100,
    MAX_BACKOFF_MS = 20000,
    MAX_CONNECT_MS = 10000,
    MAX_IDLE_HANDLES = 16,
    MAX_IDLE_SECONDS = 5, // Less than servers allow, so that none closes under a request.
    RECEIVE_BYTES = 256 * 1024,
    SEND_BYTES = 512 * 1024, // libcurl polls between pieces, and each wakes the server.
};

struct http_client {
    char *ca_file;
    mutex lock;
    condition cancelled;
    _Atomic bool is_cancelled;
    bool is_loaded;
    curl_library curl;
    VEC(CURL *) idle_handles; // Each keeps its connections alive.
};

// One try at a request.
typedef struct {
    http_client *client;
    const http_request *request;
    http_response *response;
    size_t max_answer_bytes;
    uint64_t body_bytes_sent; // Of a long body.
    bool is_too_long;
    bool was_sent;
    bool was_cut_off;
    CURLcode result;
    char detail[CURL_ERROR_SIZE];
} attempt;

http_client *http_client_open(const http_client_options *options) {
    http_client *client = NEW(http_client);
    const char *ca_file = options && options->ca_file ? options->ca_file : getenv("AWS_CA_BUNDLE");
    client->ca_file = ca_file && *ca_file ? memory_copy_text(ca_file) : NULL;
    return client;
}

void http_client_cancel(http_client *client) {
    LOCK_SCOPE(&client->lock);
    client->is_cancelled = true;
    condition_broadcast(&client->cancelled);
}

void http_client_close(http_client **client) {
    http_client *c = *client;
    if (!c)
        return;
    VEC_EACH (handle, &c->idle_handles)
        c->curl.easy_cleanup(*handle);
    vec_release(&c->idle_handles);
    memory_free(c->ca_file);
    memory_free(c);
    *client = NULL;
}

static status borrow_handle(http_client *client, CURL **out, error *err) {
    LOCK_SCOPE(&client->lock);
    if (!client->is_loaded)
        TRY(curl_library_load(&client->curl, err));
    client->is_loaded = true;
    *out = client->idle_handles.len ? client->idle_handles.items[--client->idle_handles.len]
                                    : client->curl.easy_init();
    INVARIANT(*out);
    return OK;
}

static void return_handle(http_client *client, CURL *handle) {
    client->curl.easy_reset(handle);
    LOCK_SCOPE(&client->lock);
    if (client->idle_handles.len < MAX_IDLE_HANDLES)
        VEC_PUSH(&client->idle_handles, handle);
    else
        client->curl.easy_cleanup(handle);
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context) {
    attempt *a = context;
    a->is_too_long = size * count > a->max_answer_bytes - a->response->body.len;
    if (a->is_too_long)
        return 0;
    buffer_append(&a->response->body, slice_of(bytes, size * count));
    return size * count;
}

static size_t on_body_wanted(char *into, size_t size, size_t count, void *context) {
    attempt *a = context;
    const byte_source *body = a->request->long_body;
    size_t length = MIN(size * count, body->size_bytes - a->body_bytes_sent);
    SCOPED(buffer_release) buffer piece = {0};
    error err;
    if (length == 0)
        return 0;
    if (failed(source_read(body, a->body_bytes_sent, length, &piece, &err)))
        return CURL_READFUNC_ABORT;
    memcpy(into, piece.ptr, length);
    a->body_bytes_sent += length;
    return length;
}

static size_t on_header(char *bytes, size_t size, size_t count, void *context) {
    http_response *response = ((attempt *)context)->response;
    slice line = slice_of(bytes, size * count);
    if (slice_starts_with(line, SLICE("HTTP/"))) {
        response->headers.len = 0; // Those so far were an interim answer's, or a proxy's.
    } else if (slice_find_byte(line, ':') != SLICE_NONE) {
        const char *name = arena_lower(&response->mem, slice_cut(&line, ':'));
        http_pair header = {name, arena_text(&response->mem, slice_trim(line))};
        VEC_PUSH_IN(&response->mem, &response->headers, header);
    }
    return size * count;
}

static int on_progress(void *context, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
                       curl_off_t up) {
    (void)down_total;
    (void)down;
    (void)up_total;
    (void)up;
    return ((attempt *)context)->client->is_cancelled;
}

// Called just before the request goes out. When a reused connection dies without an answer, libcurl
// would send the request again unasked, but whether that is safe is for http_send to say.
static int on_connected(void *context, char *peer, char *local, int peer_port, int local_port) {
    (void)peer;
    (void)local;
    (void)peer_port;
    (void)local_port;
    attempt *a = context;
    if (a->was_sent) {
        a->was_cut_off = true;
        return CURL_PREREQFUNC_ABORT;
    }
    a->was_sent = true;
    return CURL_PREREQFUNC_OK;
}

static bool only_reads(const http_request *request) {
    return text_equal(request->method, "GET") || text_equal(request->method, "HEAD");
}

static bool is_repeatable(const http_request *request) {
    return request->is_repeatable || only_reads(request);
}

static void set_transport_options(const attempt *a, CURL *handle, const http_url *url) {
    __typeof__(a->client->curl.easy_setopt) set = a->client->curl.easy_setopt;
    long patience_ms = a->request->patience_ms ?: MINUTE_MS;
    set(handle, CURLOPT_NOSIGNAL, 1L);
    set(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    set(handle, CURLOPT_BUFFERSIZE, (long)RECEIVE_BYTES);
    set(handle, CURLOPT_UPLOAD_BUFFERSIZE, (long)SEND_BYTES);
    set(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    set(handle, CURLOPT_CONNECTTIMEOUT_MS, MIN(patience_ms, MAX_CONNECT_MS));
    set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(handle, CURLOPT_LOW_SPEED_TIME, MAX(patience_ms / SECOND_MS, 1L));
    set(handle, CURLOPT_MAXAGE_CONN, (long)MAX_IDLE_SECONDS);
    if (a->request->bypasses_proxy || http_url_is_loopback(url))
        set(handle, CURLOPT_NOPROXY, "*");
    if (a->client->ca_file) {
        set(handle, CURLOPT_CAINFO, a->client->ca_file);
        set(handle, CURLOPT_CAPATH, NULL);
    }
}

static void set_request_options(attempt *a, CURL *handle, struct curl_slist *headers) {
    __typeof__(a->client->curl.easy_setopt) set = a->client->curl.easy_setopt;
    const http_request *request = a->request;
    set(handle, CURLOPT_URL, request->url);
    set(handle, CURLOPT_PATH_AS_IS, 1L);
    set(handle, CURLOPT_USERAGENT, "calve");
    set(handle, CURLOPT_HTTPHEADER, headers);
    set(handle, CURLOPT_CUSTOMREQUEST, request->method);
    set(handle, CURLOPT_NOBODY, (long)text_equal(request->method, "HEAD"));
    if (request->long_body) {
        set(handle, CURLOPT_POST, 1L);
        set(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->long_body->size_bytes);
        set(handle, CURLOPT_READFUNCTION, on_body_wanted);
        set(handle, CURLOPT_READDATA, a);
    } else if (request->body.len || request->method[0] == 'P') { // POST, PUT, PATCH state a length.
        set(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        set(handle, CURLOPT_POSTFIELDS, request->body.len ? (const char *)request->body.ptr : "");
    }
    set(handle, CURLOPT_ERRORBUFFER, a->detail);
    set(handle, CURLOPT_WRITEFUNCTION, on_body);
    set(handle, CURLOPT_WRITEDATA, a);
    set(handle, CURLOPT_HEADERFUNCTION, on_header);
    set(handle, CURLOPT_HEADERDATA, a);
    set(handle, CURLOPT_PREREQFUNCTION, on_connected);
    set(handle, CURLOPT_PREREQDATA, a);
    set(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    set(handle, CURLOPT_XFERINFODATA, a);
    set(handle, CURLOPT_NOPROGRESS, 0L);
}

static status prepare_headers(const http_request *request, const http_url *url, arena *mem,
                              http_pairs *out, error *err) {
    VEC_EACH (header, &request->headers)
        VEC_PUSH_IN(mem, out, *header);
    if (request->signing.keys) {
        aws_keys keys;
        TRY(credentials_get(request->signing.keys, mem, &keys, err));
        sigv4_message message = {
            .method = request->method,
            .host = url->host,
            .path = url->path,
            .query = url->query,
            .body = request->body,
            .region = request->signing.region,
            .signing_name = request->signing.signing_name,
            .now_ms = system_time_ms(),
            .body_hash = request->signing.body_hash,
        };
        sigv4_sign(&message, &keys, mem, out);
    }
    VEC_EACH (header, out) {
        if (strpbrk(header->name, "\r\n:") || strpbrk(header->value, "\r\n"))
            return fail(err, ST_INVALID, "the header %s cannot hold a line break", header->name);
    }
    return OK;
}

// To libcurl "name:" removes a header of its own, and "name;" is an empty one.
static struct curl_slist *list_headers(const curl_library *curl, const http_pairs *headers,
                                       arena *mem) {
    struct curl_slist *lines = curl->slist_append(NULL, "expect:");
    if (!http_find(headers, "content-type"))
        lines = curl->slist_append(lines, "content-type:");
    VEC_EACH (header, headers) {
        const char *separator = *header->value ? ": " : ";";
        lines = curl->slist_append(
            lines, arena_format(mem, "%s%s%s", header->name, separator, header->value));
    }
    return lines;
}

// Fails only if no request could be made. How it went is left in the attempt.
static status perform(attempt *a, const http_url *url, error *err) {
    SCOPED(arena_release) arena mem = {0};
    http_pairs headers = {0};
    TRY(prepare_headers(a->request, url, &mem, &headers, err));
    CURL *handle;
    TRY(borrow_handle(a->client, &handle, err));

    const curl_library *curl = &a->client->curl;
    struct curl_slist *lines = list_headers(curl, &headers, &mem);
    set_transport_options(a, handle, url);
    set_request_options(a, handle, lines);
    a->result = curl->easy_perform(handle);
    long code = 0;
    curl->easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &code);
    a->response->status_code = (int)code;
    return_handle(a->client, handle);
    curl->slist_free_all(lines);
    return OK;
}

static bool is_distrust(CURLcode result) {
    return result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
}

static status explain_silence(const attempt *a, const http_url *url, error *err) {
    const char *detail = *a->detail ? a->detail : a->client->curl.easy_strerror(a->result);
    if (a->was_cut_off)
        detail = "the connection was closed";
    if (a->was_sent && !only_reads(a->request))
        return fail(err, ST_UNKNOWN_OUTCOME, "no whole answer came from %s: %s", url->host, detail);
    if (a->is_too_long)
        return fail(err, ST_LIMIT, "the answer from %s is longer than the limit of %zu bytes",
                    url->host, a->max_answer_bytes);
    if (a->client->is_cancelled)
        return fail(err, ST_CANCELLED, "the request to %s was cancelled", url->host);
    if (is_distrust(a->result))
        return fail(err, ST_UNAVAILABLE,
                    "cannot trust %s: %s; for a private CA, set AWS_CA_BUNDLE to its certificate",
                    url->host, detail);
    return fail(err, ST_UNAVAILABLE, "cannot reach %s: %s", url->host, detail);
}

static bool deserves_retry(const attempt *a) {
    if (a->result != CURLE_OK)
        return !a->is_too_long && !is_distrust(a->result) &&
               (!a->was_sent || is_repeatable(a->request));
    int code = a->response->status_code;
    if (code < 400)
        return false;
    if (http_is_throttling(a->response))
        return true;
    if (a->request->signing.keys && text_starts_with(http_error_name(a->response), "ExpiredToken"))
        return credentials_invalidate(a->request->signing.keys);
    bool is_passing = code == 408 || code == 500 || (code >= 502 && code <= 504);
    return is_passing && is_repeatable(a->request);
}

// False if the client was cancelled meanwhile.
static bool back_off(const attempt *a, int attempts_made) {
    int64_t ceiling_ms = (int64_t)FIRST_BACKOFF_MS << MIN(attempts_made - 1, 16);
    int64_t wait_ms = (ceiling_ms / 2) + (int64_t)(random_u64() % (uint64_t)(ceiling_ms / 2));
    uint64_t asked_seconds;
    if (slice_to_u64(slice_text(http_find(&a->response->headers, "retry-after")), &asked_seconds))
        wait_ms = MAX(wait_ms, (int64_t)MIN(asked_seconds, 3600) * SECOND_MS);
    int64_t deadline_ms = monotonic_ms() + MIN(wait_ms, MAX_BACKOFF_MS);

    http_client *client = a->client;
    LOCK_SCOPE(&client->lock);
    while (!client->is_cancelled) {
        if (!condition_wait_until(&client->cancelled, &client->lock, deadline_ms))
            return true;
    }
    return false;
}

status http_send(http_client *client, const http_request *request, http_response *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    http_url url;
    TRY(http_url_parse(request->url, &mem, &url, err));
    if (client->is_cancelled)
        return fail(err, ST_CANCELLED, "the request to %s was cancelled", url.host);
    int max_attempts = request->max_attempts ?: DEFAULT_ATTEMPTS;
    bool is_repeat = false;
    for (int count = 1;; count++) {
        http_response_release(out);
        out->is_repeat = is_repeat;
        attempt a = {client, request, out, request->max_answer_bytes ?: 128 * MIB};
        TRY(perform(&a, &url, err));
        is_repeat |= a.was_sent && (a.result != CURLE_OK || out->status_code >= 500);
        if (count < max_attempts && deserves_retry(&a) && back_off(&a, count))
            continue;
        a.was_sent |= is_repeat;
        return a.result == CURLE_OK ? OK : explain_silence(&a, &url, err);
    }
}

void http_response_release(http_response *response) {
    arena_release(&response->mem);
    buffer_release(&response->body);
    *response = (http_response){0};
}
