#include "api/s3tables/s3tables.h"

#include "api/s3tables/operations.h"

enum { PAGE_MAX = 1000 };

status listing_start(api_call *call, const char *limit_key, listing *out, error *err) {
    const char *prefix = doc_text(call->input, "prefix");
    int64_t limit = doc_int(call->input, limit_key, PAGE_MAX);
    if (limit < 1)
        return fail(err, ST_INVALID, "%s must be at least 1.", limit_key);
    out->scope = arena_format(call->mem, "%s %s/%s", call->resource.arn,
                              doc_text_or(call->input, "namespace", ""), prefix ? prefix : "");
    TRY(target_page(call, out->scope, doc_text(call->input, "continuationToken"),
                    MIN(limit, PAGE_MAX), &out->request, err));
    out->request.prefix = prefix;
    return OK;
}

void listing_finish(api_call *call, const listing *l, const char *next) {
    if (next)
        doc_set_text(call->output, "continuationToken", api_page_token(call, l->scope, next));
}

static const api_protocol *choose_protocol(const http_exchange *x) {
    (void)x;
    return &rest_json_protocol;
}

static const api_error_name error_names[] = {
    {ST_INVALID, "Serialization", 400, "BadRequestException"},
    {ST_DENIED, "OtherAccount", 403, "ForbiddenException"},
    {ST_UNSUPPORTED, "MethodNotAllowed", 405, "MethodNotAllowedException"},
    {ST_INVALID, NULL, 400, "BadRequestException"},
    {ST_IN_USE, NULL, 400, "BadRequestException"},
    {ST_LIMIT, NULL, 400, "BadRequestException"},
    {ST_UNSUPPORTED, NULL, 400, "BadRequestException"},
    {ST_NOT_FOUND, NULL, 404, "NotFoundException"},
    {ST_THROTTLED, NULL, 429, "TooManyRequestsException"},
    {ST_IO, NULL, 500, "InternalServerErrorException"},
    {ST_CORRUPT, NULL, 500, "InternalServerErrorException"},
    {ST_UNKNOWN_OUTCOME, NULL, 500, "InternalServerErrorException"},
    {0},
};

const api_service s3tables_api = {
    .title = "S3 Tables",
    .signing_names = TEXTS("s3tables"),
    .protocol = choose_protocol,
    // The unsupported come first, because /tables/channel also fits /tables/{tableBucketARN}.
    .operations =
        (const api_operation *const[]){unsupported_table_operations, table_bucket_operations,
                                       namespace_operations, table_operations,
                                       table_setting_operations, table_maintenance_operations,
                                       table_policy_operations, NULL},
    .errors = error_names,
};
