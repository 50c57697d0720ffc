#include "stream/tagging.h"

#include "store/meta/tags.h"
#include "stream/internal.h"

static status check_exists(meta_txn *txn, const char *resource_arn, error *err) {
    int64_t count;
    TRY(meta_query_int(txn,
                       SQL("SELECT (SELECT count(*) FROM streams WHERE arn = $1)"
                           " + (SELECT count(*) FROM stream_consumers WHERE arn = $1)"
                           " + (SELECT count(*) FROM stream_holds WHERE channel_arn = $1)",
                           resource_arn),
                       &count, err));
    return count > 0 ? OK : fail(err, ST_NOT_FOUND, "Resource %s not found.", resource_arn);
}

status streams_check_exists(stream_service *service, const char *resource_arn, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->uses.meta, &txn, err));
    return check_exists(txn, resource_arn, err);
}

static status check_may_change(const char *resource_arn, const char *key, error *err) {
    if (strstr(resource_arn, ":channel/") && text_starts_with(key, "calve:"))
        return fail(err, ST_INVALID,
                    "The tag %s is a setting of the channel, which is fixed when it is created.",
                    key);
    return OK;
}

status streams_add_tags(stream_service *service, const char *resource_arn, const json_t *tags,
                        error *err) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)tags, key, value)
        TRY(check_may_change(resource_arn, key, err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->uses.meta, &txn, err));
    TRY(check_exists(txn, resource_arn, err));
    TRY(tags_put(txn, resource_arn, tags, err));
    return meta_commit(txn, err);
}

status streams_remove_tags(stream_service *service, const char *resource_arn, const json_t *keys,
                           error *err) {
    for (size_t i = 0; i < json_array_size(keys); i++)
        TRY(check_may_change(resource_arn, json_string_value(json_array_get(keys, i)), err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->uses.meta, &txn, err));
    TRY(check_exists(txn, resource_arn, err));
    TRY(tags_remove(txn, resource_arn, keys, err));
    return meta_commit(txn, err);
}

status streams_get_tags(stream_service *service, const char *resource_arn, arena *mem, json_t **out,
                        error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->uses.meta, &txn, err));
    TRY(check_exists(txn, resource_arn, err));
    return tags_get(txn, resource_arn, mem, out, err);
}
