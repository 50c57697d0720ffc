#include "cli/destination_calls.h"

const flag bucket_flags[] = {{"bucket", "NAME", "Use this S3 bucket, in place of a catalog"}, {0}};

status destination_call(invocation *in, const char *method, const char *name, const char *suffix,
                        const json_t *input, json_t **output, error *err) {
    if (name && !ascii_is_alnum((uint8_t)*name))
        return fail(err, ST_INVALID, "a destination's name starts with a letter or a digit");
    const char *path =
        name ? server_path(&in->mem, "destinations", name, suffix) : "/_calve/v1/destinations";
    server_request request = {
        .method = method, .path = path, .input = input, .patience_ms = 10 * MINUTE_MS};
    return server_call_once(in, &request, output, err);
}
