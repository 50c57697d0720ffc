#include "cli/store_flags.h"

#include "net/aws_profiles.h"

#define KEY_VARIABLE "CALVE_STORE_ACCESS_KEY_ID"
#define SECRET_VARIABLE "CALVE_STORE_SECRET_ACCESS_KEY"

const flag meta_flags[] = {
    {"meta", "postgres://HOST/DATABASE", "Keep the metadata there, shared with other nodes"},
    {0},
};

const flag store_flags[] = {
    {"store", "s3://BUCKET/PREFIX", "Keep all objects in this S3-compatible store"},
    {"store-endpoint", "URL", "The store's address, if it is not AWS"},
    {"store-region", "REGION", "The store's region", "us-east-1"},
    {0},
};

status store_flags_read(const invocation *in, backing_options *out, error *err) {
    *out = (backing_options){
        .location = flag_text(in, "store"),
        .endpoint = flag_text(in, "store-endpoint"),
        .region = flag_text(in, "store-region"),
        .keys.key_id = aws_variable(KEY_VARIABLE),
        .keys.secret = aws_variable(SECRET_VARIABLE),
    };
    if (out->endpoint && !out->location)
        return fail(err, ST_INVALID, "--store-endpoint needs --store s3://BUCKET/PREFIX");
    if (!*out->region || out->region[strspn(out->region, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return fail(err, ST_INVALID, "--store-region must be a name such as eu-west-1");
    if (!out->keys.key_id != !out->keys.secret)
        return fail(err, ST_INVALID,
                    "set both " KEY_VARIABLE " and " SECRET_VARIABLE ", or neither");
    return OK;
}
