// The requests are the worked examples of Amazon S3's API reference, with their signatures.
#include "net/aws_chunked.h"
#include "support/check.h"

static void add(http_exchange *x, const char *name, const char *value) {
    VEC_PUSH_IN(&x->mem, &x->headers, (http_pair){name, value});
}

static http_exchange example(const char *form, const char *signed_headers, const char *signature) {
    http_exchange x = {.method = "PUT", .path = "/examplebucket/chunkObject.txt", .query = ""};
    add(&x, "host", "s3.amazonaws.com");
    add(&x, "content-encoding", "aws-chunked");
    add(&x, "x-amz-content-sha256", form);
    add(&x, "x-amz-date", "20130524T000000Z");
    add(&x, "x-amz-decoded-content-length", "66560");
    add(&x, "x-amz-storage-class", "REDUCED_REDUNDANCY");
    add(&x, "authorization",
        arena_format(&x.mem,
                     "AWS4-HMAC-SHA256 Credential=EXAMPLE/20130524/us-east-1/s3/aws4_request,"
                     "SignedHeaders=%s,Signature=%s",
                     signed_headers, signature));
    return x;
}

static void append_chunk(buffer *body, size_t size, const char *signature) {
    buffer_format(body, "%zx;chunk-signature=%s\r\n", size, signature);
    memset(buffer_extend(body, size), 'a', size);
    buffer_append_text(body, size ? "\r\n" : "");
}

static status decode(http_exchange *x, slice body, size_t step, error *err) {
    sigv4_request request;
    TRY(sigv4_parse(x, &request, err));
    TRY(sigv4_verify(&request, x, "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", request.signed_at_ms,
                     SIGV4_BODY_STREAMED, err));
    SCOPED(buffer_release) buffer plain = {0};
    payload_decoder *decoder;
    TRY(payload_open(x, &request, sink_to_buffer(&plain), &decoder, err));
    for (; body.len; body = slice_drop(body, step))
        TRY(payload_write(decoder, slice_take(body, step), err));
    TRY(payload_finish(decoder, err));
    assert_int_equal(strspn(buffer_text(&plain), "a"), 66560);
    return OK;
}

static void check_example(http_exchange *x, buffer *body) {
    error err;
    for (size_t step = 1; step < 2 * body->len; step *= 3)
        assert_ok(decode(x, buffer_view(body), step, &err));
    body->ptr[66000] = 'b';
    assert_fails(decode(x, buffer_view(body), 1000, &err), ST_UNAUTHENTICATED, "byte 66560");
    arena_release(&x->mem);
    buffer_release(body);
}

static void signed_chunks(void **state) {
    (void)state;
    http_exchange x = example("STREAMING-AWS4-HMAC-SHA256-PAYLOAD",
                              "content-encoding;content-length;host;x-amz-content-sha256;"
                              "x-amz-date;x-amz-decoded-content-length;x-amz-storage-class",
                              "4f232c4386841ef735655705268965c44a0e4690baa4adea153f7db9fa80a0a9");
    add(&x, "content-length", "66824");
    buffer body = {0};
    append_chunk(&body, 65536, "ad80c730a21e5b8d04586a2213dd63b9a0e99e0e2307b0ade35a65485a288648");
    append_chunk(&body, 1024, "0055627c9e194cb4542bae2aa5492e3c1575bbb81b612b7d234b86a503ef5497");
    append_chunk(&body, 0, "b6c6ea8a5354eaf15b3cb7646744f4275b71ea724fed81ceb9323e279d449df9");
    buffer_append_text(&body, "\r\n");
    check_example(&x, &body);
}

static void signed_chunks_with_a_trailer(void **state) {
    (void)state;
    http_exchange x = example("STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER",
                              "content-encoding;host;x-amz-content-sha256;x-amz-date;"
                              "x-amz-decoded-content-length;x-amz-storage-class;x-amz-trailer",
                              "106e2a8a18243abcf37539882f36619c00e2dfc72633413f02d3b74544bfeb8e");
    add(&x, "x-amz-trailer", "x-amz-checksum-crc32c");
    buffer body = {0};
    append_chunk(&body, 65536, "b474d8862b1487a5145d686f57f013e54db672cee1c953b3010fb58501ef5aa2");
    append_chunk(&body, 1024, "1c1344b170168f8e65b41376b44b20fe354e373826ccbbe2c1d40a8cae51e5c7");
    append_chunk(&body, 0, "2ca2aba2005185cf7159c6277faf83795951dd77a3a99e6e65d5c9f85863f992");
    buffer_append_text(&body, "x-amz-checksum-crc32c:sOO8/Q==\r\nx-amz-trailer-signature:"
                              "d81f82fc3505edab99d459891051a732e8730629a2e4a59689829ca17fe2e435"
                              "\r\n\r\n");
    check_example(&x, &body);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signed_chunks),
        cmocka_unit_test(signed_chunks_with_a_trailer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
