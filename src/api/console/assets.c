// Serves the console's page and its files.
#include "api/console/assets.h"

#include "api/console/console.h"

enum { HTTP_NOT_MODIFIED = 304 };

// Nothing inline, nothing from elsewhere, no framing, and no way to turn text into markup.
#define CONTENT_POLICY                                                                             \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'; trusted-types 'none'"

static const http_pair common_headers[] = {
    {"Content-Security-Policy", CONTENT_POLICY},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-cache"}, // So an upgraded server's files never mix with the old ones.
};

static void send_asset(api_call *call, const console_asset *asset) {
    for (size_t i = 0; i < COUNT_OF(common_headers); i++)
        http_add_header(call->http, common_headers[i].name, common_headers[i].value);
    http_add_header(call->http, "ETag", asset->etag);
    if (text_equal(http_find(&call->http->headers, "if-none-match"), asset->etag)) {
        call->http_status = HTTP_NOT_MODIFIED;
        api_respond(call, NULL, NULL);
        return;
    }
    buffer body = {0};
    buffer_append(&body, asset->content);
    api_respond(call, asset->content_type, &body);
}

static status get_asset(api_call *call, error *err) {
    const char *path = doc_text_or(call->path, "file", "index.html");
    for (const console_asset *asset = console_assets; asset->path; asset++) {
        if (text_equal(asset->path, path)) {
            send_asset(call, asset);
            return OK;
        }
    }
    return fail(err, ST_NOT_FOUND, "The console has no file '%.200s'.", path);
}

const api_operation console_asset_operations[] = {
    {"GetConsole", .method = "GET", .path = "/_calve", .run = get_asset, .is_public = true},
    {"GetConsoleFile", .method = "GET", .path = "/_calve/console/{file+}", .run = get_asset,
     .is_public = true},
    {0},
};
