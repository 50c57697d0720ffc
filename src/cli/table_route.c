#include "cli/table_route.h"

#include "base/encoding.h"

status table_route_call(invocation *in, const char *operation, const json_t *input, json_t **output,
                        error *err) {
    enum { NAME_PARTS = 3 };
    const char *operand = in->operands.items[0];
    SCOPED(buffer_release) buffer path = {0};
    buffer_append_text(&path, "/_calve/v1/tables/");
    slice rest = slice_text(operand);
    for (int i = 1; i <= NAME_PARTS; i++) {
        slice part = slice_cut(&rest, '.');
        if (!part.len || (i == NAME_PARTS && rest.len))
            return fail(err, ST_INVALID, "'%s' is not a table's name: write BUCKET.NAMESPACE.TABLE",
                        operand);
        percent_encode(&path, part, "");
        buffer_append_byte(&path, '/');
    }
    buffer_append_text(&path, operation);

    server_request request = {
        .method = input ? "POST" : "GET",
        .path = buffer_text(&path),
        .input = input,
        .patience_ms = DAY_MS,
        .activity = operand,
    };
    return server_call_once(in, &request, output, err);
}
