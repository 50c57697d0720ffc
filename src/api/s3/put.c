/* PutObject and UploadPart. */
#include "api/s3/transfer.h"

static status reply_with_headers(s3_transfer *t, const object_seal *seal, error *err) {
    (void)err;
    http_add_header(t->call->http, "etag", s3_quote_etag(t->call->mem, seal->etag));
    s3_add_checksum_headers(t->call, seal->attributes, !t->part_of);
    return OK;
}

static status put_object(api_call *call, error *err) {
    s3_transfer *t = s3_transfer_new(call);
    json_t *attributes;
    TRY(s3_read_attributes(call, &attributes, err));
    TRY(s3_read_write_conditions(call, &t->options, err));
    t->options.attributes = attributes;
    t->finish = reply_with_headers;
    return s3_transfer_receive(t, err);
}

static status upload_part(api_call *call, error *err) {
    s3_transfer *t;
    TRY(s3_transfer_new_part(call, &t, err));
    t->finish = reply_with_headers;
    return s3_transfer_receive(t, err);
}

const api_operation s3_put_operations[] = {
    {"UploadPart", "s3:PutObject", "PUT", S3_OBJECT "?uploadId", .input = s3_part_input,
     .locate = s3_locate, .run = upload_part, .streams_body = true},
    {"PutObject", "s3:PutObject", "PUT", S3_OBJECT, .locate = s3_locate, .run = put_object,
     .streams_body = true,
     .note = "The storage class is only a label. No encryption, ACL, lock or xxHash."},
    {0},
};
