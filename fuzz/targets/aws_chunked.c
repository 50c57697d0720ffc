// A piece size, then an S3 request. How its body is cut into pieces must not matter.
#include "fuzz.h"

#include "net/aws_chunked.h"

static status decode(http_exchange *x, size_t piece_bytes, buffer *out, error *err) {
    sigv4_request request;
    bool is_signed = sigv4_is_present(x) && succeeded(sigv4_parse(x, &request, err));
    request.signing_key = digest_of(DIGEST_SHA256, SLICE("key"));
    payload_decoder *decoder;
    TRY(payload_open(x, is_signed ? &request : NULL, sink_to_buffer(out), &decoder, err));
    for (slice rest = x->body; rest.len; rest = slice_drop(rest, piece_bytes))
        TRY(payload_write(decoder, slice_take(rest, piece_bytes), err));
    return payload_finish(decoder, err);
}

status fuzz_one(slice input, arena *mem, error *err) {
    size_t piece_bytes = 1 + (size_t)fuzz_take_byte(&input);
    http_exchange *x = fuzz_request(input, mem);
    SCOPED(buffer_release) buffer whole = {0};
    SCOPED(buffer_release) buffer pieced = {0};
    status result = decode(x, SIZE_MAX, &whole, err);
    INVARIANT(failed(decode(x, piece_bytes, &pieced, err)) == failed(result));
    INVARIANT(failed(result) || slice_equal(buffer_view(&whole), buffer_view(&pieced)));
    return result;
}
