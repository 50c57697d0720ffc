#include "store/meta/tags.h"

#include "base/utf8.h"
#include "base/vec.h"

enum { TAG_KEY_MAX = 128, TAG_VALUE_MAX = 256 };

static status check_tag(const char *key, const char *value, error *err) {
    size_t key_length = utf8_length(slice_text(key));
    if (key_length < 1 || key_length > TAG_KEY_MAX)
        return fail(err, ST_INVALID, "A tag's key must have 1 to %d characters.", TAG_KEY_MAX);
    if (slice_equal_folded(slice_take(slice_text(key), 4), SLICE("aws:")))
        return fail(err, ST_INVALID, "The tag '%s' is refused: keys that start aws: are reserved.",
                    key);
    if (!value || utf8_length(slice_text(value)) > TAG_VALUE_MAX)
        return fail(err, ST_INVALID, "The tag '%s' must be a string of at most %d characters.", key,
                    TAG_VALUE_MAX);
    return OK;
}

status tags_put(meta_txn *txn, const char *resource_arn, const json_t *tags, error *err) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)tags, key, value) {
        TRY(check_tag(key, json_string_value(value), err));
        TRY(meta_run(txn,
                     SQL("INSERT INTO tags (resource, name, value) VALUES ($1, $2, $3)"
                         " ON CONFLICT (resource, name) DO UPDATE SET value = $3",
                         resource_arn, key, json_string_value(value)),
                     err));
    }
    int64_t count;
    TRY(meta_query_int(txn, SQL("SELECT count(*) FROM tags WHERE resource = $1", resource_arn),
                       &count, err));
    if (count > TAGS_PER_RESOURCE)
        return fail(err, ST_LIMIT, "A resource can have at most %d tags.", TAGS_PER_RESOURCE);
    return OK;
}

status tags_get(meta_txn *txn, const char *resource_arn, arena *mem, json_t **out, error *err) {
    meta_rows rows;
    TRY(meta_query(
        txn, SQL("SELECT name, value FROM tags WHERE resource = $1 ORDER BY name", resource_arn),
        mem, &rows, err));
    *out = doc_keep(mem, json_object());
    VEC_EACH (row, &rows)
        doc_set_text(*out, row_text(row, 0), row_text(row, 1));
    return OK;
}

status tags_remove(meta_txn *txn, const char *resource_arn, const json_t *keys, error *err) {
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = json_string_value(json_array_get(keys, i));
        TRY(meta_run(txn,
                     SQL("DELETE FROM tags WHERE resource = $1 AND name = $2", resource_arn, key),
                     err));
    }
    return OK;
}

status tags_remove_all(meta_txn *txn, const char *resource_arn, error *err) {
    return meta_run(txn, SQL("DELETE FROM tags WHERE resource = $1", resource_arn), err);
}
