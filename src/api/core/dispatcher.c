#include "api/core/dispatcher.h"

#include "api/core/authenticate.h"
#include "api/core/origin_guard.h"
#include "base/memory.h"
#include "base/random.h"

#define DEFAULT_REGION "us-east-1" // For requests that carry no signature.
enum { REGION_MAX_LENGTH = 32 };

struct dispatcher {
    const services *parts;
    const api_service *const *apis;
    size_t api_count;
    shape_checker *shapes;
};

dispatcher *dispatcher_open(const services *parts, const api_service *const *apis,
                            size_t api_count) {
    INVARIANT(api_count > 0);
    dispatcher *d = NEW(dispatcher);
    *d = (dispatcher){parts, apis, api_count, shape_checker_open()};
    return d;
}

void dispatcher_close(dispatcher **d) {
    if (*d)
        shape_checker_close(&(*d)->shapes);
    memory_release(d);
}

static bool is_under(const char *path, const char *prefix, char separator) {
    if (!prefix || !text_starts_with(path, prefix))
        return false;
    char next = path[strlen(prefix)];
    return next == separator || next == '\0';
}

// How strongly the request points at this API; 0 for not at all.
static int affinity(const api_service *api, const http_exchange *x, const char *signing_name) {
    if (is_under(http_find(&x->headers, "x-amz-target"), api->target_prefix, '.'))
        return 4;
    // A bucket may have a name that is also an API's path.
    if (is_under(x->path, api->path_prefix, '/') && !text_equal(signing_name, "s3"))
        return 3;
    if (text_index(api->signing_names, signing_name) >= 0 &&
        (!api->path_prefix || api->target_prefix))
        return 2;
    return text_equal(api->signing_names[0], "s3");
}

static const api_service *choose_api(const dispatcher *d, const http_exchange *x,
                                     const char *signing_name) {
    const api_service *best = d->apis[0];
    int best_affinity = 0;
    for (size_t i = 0; i < d->api_count; i++) {
        int candidate = affinity(d->apis[i], x, signing_name);
        if (candidate > best_affinity) {
            best = d->apis[i];
            best_affinity = candidate;
        }
    }
    return best;
}

// A region goes into ARNs and stored keys, so it must not hold their separators.
static status check_region(const char *region, error *err) {
    size_t length = strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-");
    if (length == 0 || length > REGION_MAX_LENGTH || region[length])
        return fail_as(err, ST_UNAUTHENTICATED, "MalformedAuthorization",
                       "Credential should be scoped to a valid region, not '%s'.", region);
    return OK;
}

// What can be learnt from a request without trusting it.
typedef struct {
    api_call *call;
    sigv4_request *claimed; // Null if there is no signature, or it is malformed.
    status claim;           // Why it is malformed.
    error claim_error;
} arrival;

static void read_claim(http_exchange *x, arrival *a) {
    if (!sigv4_is_present(x))
        return;
    sigv4_request *claimed = ARENA_NEW(&x->mem, sigv4_request);
    a->claim = sigv4_parse(x, claimed, &a->claim_error);
    if (succeeded(a->claim))
        a->claim = check_region(claimed->region, &a->claim_error);
    if (succeeded(a->claim))
        a->claimed = claimed;
}

static void receive(const dispatcher *d, http_exchange *x, arrival *a) {
    a->claimed = NULL;
    a->claim = OK;
    read_claim(x, a);
    const api_service *api = choose_api(d, x, a->claimed ? a->claimed->signing_name : NULL);
    a->call = ARENA_NEW(&x->mem, api_call);
    *a->call = (api_call){
        .http = x,
        .mem = &x->mem,
        .services = d->parts,
        .service = api,
        .protocol = api->protocol(x),
        .shapes = d->shapes,
        .region = a->claimed ? a->claimed->region : DEFAULT_REGION,
        .account = d->parts->profile->account,
        .claimed_key_id = a->claimed ? a->claimed->key_id : NULL,
        .path = doc_keep(&x->mem, json_object()),
        .input = doc_keep(&x->mem, json_object()),
        .output = doc_keep(&x->mem, json_object()),
        .resource = {.arn = "*"},
    };
}

static void name_request(api_call *call) {
    call->request_id = arena_copy_text(call->mem, uuid_random().text);
    bool is_s3 = text_equal(call->service->signing_names[0], "s3");
    http_add_header(call->http, is_s3 ? "x-amz-request-id" : "x-amzn-RequestId", call->request_id);
}

static status find_operation(api_call *call, error *err) {
    TRY(http_parse_query(slice_text(call->http->query), call->mem, &call->query, err));
    return call->protocol->find(call, err);
}

// Whether an operation exists is told only to those who are known.
static status admit(arrival *a, error *err) {
    api_call *call = a->call;
    if (access_is_open_to_all(call->services->access) && !call->services->is_insecure) {
        TRY(api_check_host(call, err));
        TRY(api_check_origin(call, err));
    }
    status found = find_operation(call, err);
    if (succeeded(found) && call->operation->is_public)
        return OK;
    if (failed(a->claim) && !access_is_open_to_all(call->services->access)) {
        *err = a->claim_error;
        return a->claim;
    }
    TRY(api_authenticate(call, a->claimed, err));
    return found;
}

static status decode(api_call *call, error *err) {
    const api_operation *operation = call->operation;
    if (operation->decode)
        return operation->decode(call, err);
    TRY(call->protocol->decode(call, err));
    return shape_check(call->shapes, operation->input, call->input, call->protocol->input_is_text,
                       err);
}

static status prepare(arrival *a, error *err) {
    TRY(admit(a, err));
    api_call *call = a->call;
    const api_operation *operation = call->operation;
    if (operation->unsupported)
        return fail(err, ST_UNSUPPORTED, "%s is not supported: %s", operation->name,
                    operation->unsupported);
    call->http_status = operation->http_status ? operation->http_status : 200;
    call->action = operation->action;
    TRY(decode(call, err));
    if (operation->locate)
        TRY(operation->locate(call, err));
    return call->action ? api_authorize(call, call->action, &call->resource, err) : OK;
}

static void handle(void *context, http_exchange *x) {
    arrival a;
    receive(context, x, &a);
    api_call *call = a.call;
    name_request(call);

    error err;
    status result = prepare(&a, &err);
    if (succeeded(result))
        result = call->operation->run(call, &err);
    // The exchange outlives its handler, so this is safe to read even after an answer.
    if (!call->is_detached)
        api_finish(call, result, &err);
}

static bool streams_body(void *context, const http_exchange *x) {
    if (http_find(&x->headers, "x-amz-target") || text_equal(x->method, "GET"))
        return false;
    // Routing allocates, so it is rehearsed on a copy with an arena of its own.
    http_exchange rehearsal = *x;
    rehearsal.mem = (arena){0};
    rehearsal.response_headers = (http_pairs){0};
    arrival a;
    receive(context, &rehearsal, &a);
    error ignored;
    bool streams = succeeded(find_operation(a.call, &ignored)) && a.call->operation->streams_body;
    arena_release(&rehearsal.mem);
    return streams;
}

static void refuse(void *context, http_exchange *x, status why, const error *err) {
    arrival a;
    receive(context, x, &a);
    name_request(a.call);
    error named = *err;
    if (why.code == ST_LIMIT)
        named.kind = "BodyTooLarge";
    api_finish(a.call, why, &named);
}

http_handler dispatcher_handler(dispatcher *d) {
    return (http_handler){streams_body, handle, refuse, d};
}
