// A byte that picks the compression, then a bucket channel's OutputKeyTemplate.
#include "fuzz.h"

#include "base/clock.h"
#include "delivery/key_template.h"

enum { KEY_MAX_BYTES = 1024 };

status fuzz_one(slice input, arena *mem, error *err) {
    static const char *const compressions[] = {"NONE", "GZIP", "ZSTD"};
    channel c = {.id = "0123456789abcdef"};
    c.settings = (channel_settings){
        .region = "us-east-1",
        .name = "orders",
        .stream_arn = "arn:aws:kinesis:us-east-1:123456789012:stream/orders",
        .compression = compressions[fuzz_take_byte(&input) % COUNT_OF(compressions)],
    };
    c.settings.key_template = fuzz_take_text(&input, mem);
    const char *key;
    TRY(key_template_expand(&c, 0, "-first", mem, &key, err));
    INVARIANT(strstr(key, "-first") && strlen(key) <= KEY_MAX_BYTES);

    // A template that was accepted when the channel was made must work for ever.
    INVARIANT(succeeded(key_template_expand(&c, 30000 * DAY_MS, "-later", mem, &key, err)));
    return OK;
}
