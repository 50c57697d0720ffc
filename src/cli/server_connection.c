#include "cli/server_connection.h"

#include "base/encoding.h"
#include "cli/data_directory.h"
#include "cli/progress.h"
#include "net/aws_profiles.h"
#include "net/credential_chain.h"

const flag connection_flags[] = {
    {"endpoint", "URL", "The server's address; or set AWS_ENDPOINT_URL"},
    {"region", "REGION", "The region to sign for; or set AWS_REGION"},
    {"data", "DIR", "With no endpoint, find the server and its keys in this folder",
     "./calve-data"},
    {0},
};

static void close_client(void *object) {
    http_client *client = object;
    http_client_close(&client);
}

static void close_keys(void *object) {
    credentials *keys = object;
    credentials_close(&keys);
}

status server_connect_elsewhere(invocation *in, server_connection *out, error *err) {
    *out = (server_connection){.http = http_client_open(NULL), .region = flag_text(in, "region")};
    arena_defer(&in->mem, close_client, out->http);
    out->keys = credentials_default_chain(out->http);
    arena_defer(&in->mem, close_keys, out->keys);
    return out->region && *out->region ? OK : aws_default_region(&in->mem, &out->region, err);
}

static status use_root_keys(invocation *in, server_connection *out, error *err) {
    access_keys root;
    TRY(data_directory_root_keys(in->rt->fs, flag_text(in, "data"), false, &in->mem, &root, err));
    out->keys = credentials_fixed(&(aws_keys){root.access_key_id, root.secret_access_key});
    arena_defer(&in->mem, close_keys, out->keys);
    return OK;
}

// A file must not be able to send someone's own keys, or their session token, off this machine.
static status check_is_loopback(const char *endpoint, const char *folder, error *err) {
    SCOPED(arena_release) arena mem = {0};
    http_url url;
    TRY(http_url_parse(endpoint, &mem, &url, err));
    if (!http_url_is_loopback(&url))
        return fail(err, ST_INVALID,
                    "the server of %s is at %s; to use the environment's keys there, name it with "
                    "--endpoint",
                    folder, endpoint);
    return OK;
}

static const char *given_endpoint(const invocation *in) {
    return flag_text(in, "endpoint") ?: aws_variable("AWS_ENDPOINT_URL");
}

status server_find(const invocation *in, arena *mem, const char **endpoint, error *err) {
    const char *folder = flag_text(in, "data");
    const char *url = given_endpoint(in);
    status found = url ? OK : data_directory_endpoint(in->rt->fs, folder, mem, &url, err);
    if (found.code == ST_NOT_FOUND)
        return fail(err, ST_NOT_FOUND,
                    "no server has run in %s: start one with `calve serve`, or give its --data or "
                    "its --endpoint",
                    folder);
    TRY(found);
    *endpoint = http_url_base(mem, url);
    return OK;
}

status server_connect(invocation *in, server_connection *out, error *err) {
    TRY(server_connect_elsewhere(in, out, err));
    TRY(server_find(in, &in->mem, &out->endpoint, err));
    const char *folder = flag_text(in, "data");
    const char *given = given_endpoint(in);
    const char *local_url = NULL;
    status found = data_directory_endpoint(in->rt->fs, folder, &in->mem, &local_url, err);
    bool is_local = succeeded(found) && text_equal(out->endpoint, local_url);
    if (!environment_names_credentials())
        return is_local || !given ? use_root_keys(in, out, err) : OK;
    // Whoever set keys means to act as them, perhaps with fewer rights than root.
    out->has_passed_over_root = is_local;
    return given ? OK : check_is_loopback(out->endpoint, folder, err);
}

status server_explain(const server_connection *to, status result, error *err) {
    if (to->has_passed_over_root && (result.code == ST_UNAUTHENTICATED || result.code == ST_DENIED))
        error_set(err, err->kind,
                  "%s (The keys came from the environment. With none set there, the data "
                  "directory's root keys are used.)",
                  err->text);
    return result;
}

const char *server_path(arena *mem, const char *collection, const char *name, const char *rest) {
    SCOPED(buffer_release) buffer escaped = {0};
    percent_encode(&escaped, slice_text(name), "");
    return arena_format(mem, "/_calve/v1/%s/%s%s", collection, buffer_text(&escaped), rest);
}

static http_pairs request_headers(const server_request *request, arena *mem) {
    http_pairs headers = {0};
    const char *type = request->target ? "application/x-amz-json-1.1" : "application/json";
    if (request->target)
        VEC_PUSH_IN(mem, &headers, (http_pair){"x-amz-target", request->target});
    if (request->idempotency_key)
        VEC_PUSH_IN(mem, &headers, (http_pair){"idempotency-key", request->idempotency_key});
    if (request->target || request->input || request->body.len)
        VEC_PUSH_IN(mem, &headers, (http_pair){"content-type", type});
    return headers;
}

status server_call(const server_connection *to, const server_request *request, arena *mem,
                   json_t **output, error *err) {
    SCOPED(arena_release) arena scratch = {0};
    slice no_input = request->target ? SLICE("{}") : request->body;
    http_request message = {
        .method = request->method ?: "POST",
        .url = arena_format(&scratch, "%s%s", to->endpoint, request->path ?: "/"),
        .headers = request_headers(request, &scratch),
        .body = request->input ? slice_text(doc_dump(&scratch, request->input)) : no_input,
        .signing = {to->keys, to->region, request->signing_name ?: "calve"},
        .is_repeatable = request->is_repeatable,
        .patience_ms = request->patience_ms,
    };
    SCOPED(http_response_release) http_response response = {0};
    SCOPED(progress_end)
    progress *bar = request->activity ? progress_start(request->activity, PROGRESS_WAIT, 0) : NULL;
    TRY(http_send(to->http, &message, &response, err));
    TRY(server_explain(to, http_check(&response, err), err));
    if (!output)
        return OK;
    slice answer = response.body.len ? buffer_view(&response.body) : SLICE("{}");
    TRY_IN(doc_parse(answer, mem, output, err), err, "the answer from %s", to->endpoint);
    return OK;
}

status server_call_once(invocation *in, const server_request *request, json_t **output,
                        error *err) {
    server_connection to;
    TRY(server_connect(in, &to, err));
    return server_call(&to, request, &in->mem, output, err);
}

status server_flush(invocation *in, const char *channel_name, json_t **output, error *err) {
    json_t *input = doc_keep(&in->mem, json_object());
    doc_set_text(input, "channel", channel_name);
    // The answer comes when the backlog has been delivered, however long that takes.
    server_request request = {
        .path = "/_calve/v1/flush", .input = input, .patience_ms = DAY_MS, .activity = "Flushing"};
    return server_call_once(in, &request, output, err);
}
