// A request. No seed is signed with the secret used here, so none may pass.
#include "fuzz.h"

#include "net/sigv4.h"

status fuzz_one(slice input, arena *mem, error *err) {
    sigv4_body body = fuzz_take_byte(&input) & 1 ? SIGV4_BODY_STREAMED : SIGV4_BODY_WHOLE;
    http_exchange *x = fuzz_request(input, mem);
    if (!sigv4_is_present(x))
        return OK;
    sigv4_request request;
    TRY(sigv4_parse(x, &request, err));
    status result = sigv4_verify(&request, x, "unknown", request.signed_at_ms, body, err);
    INVARIANT(failed(result));
    return result;
}
