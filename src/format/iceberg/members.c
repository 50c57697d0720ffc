#include "format/iceberg/members.h"

#include "base/compress.h"
#include "format/iceberg/metadata.h"

status member_id(const json_t *object, const char *key, int32_t *out, error *err) {
    int64_t value;
    TRY(doc_need_int(object, key, &value, err));
    if (value < 0 || value > INT32_MAX)
        return fail(err, ST_INVALID, "\"%s\" must be from 0 to %d", key, INT32_MAX);
    *out = (int32_t)value;
    return OK;
}

status optional_id(const json_t *object, const char *key, int32_t *out, error *err) {
    return doc_get(object, key) ? member_id(object, key, out, err) : OK;
}

status optional_int(const json_t *object, const char *key, int64_t *out, error *err) {
    return doc_get(object, key) ? doc_need_int(object, key, out, err) : OK;
}

status optional_text(const json_t *object, const char *key, const char **out, error *err) {
    return doc_get(object, key) ? doc_need_text(object, key, out, err) : OK;
}

status optional_array(const json_t *object, const char *key, json_t **out, error *err) {
    return doc_get(object, key) ? doc_need_array(object, key, out, err) : OK;
}

status optional_strings(const json_t *object, const char *key, json_t **out, error *err) {
    if (!doc_get(object, key))
        return OK;
    TRY(doc_need_object(object, key, out, err));
    const char *name;
    json_t *value;
    json_object_foreach (*out, name, value) {
        if (!json_is_string(value))
            return fail(err, ST_INVALID, "the value of \"%s\" in \"%s\" must be a string", name,
                        key);
    }
    return OK;
}

static bool has_id(const json_t *object, const char *key, int64_t id) {
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) && json_integer_value(value) == id;
}

json_t *array_find_by_id(const json_t *array, const char *key, int64_t id) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (has_id(json_array_get(array, i), key, id))
            return json_array_get(array, i);
    }
    return NULL;
}

void array_remove_by_id(json_t *array, const char *key, int64_t id) {
    for (size_t i = json_array_size(array); i-- > 0;) {
        if (has_id(json_array_get(array, i), key, id))
            json_array_remove(array, i);
    }
}

int64_t array_highest_id(const json_t *array, const char *key) {
    int64_t highest = -1;
    for (size_t i = 0; i < json_array_size(array); i++)
        highest = MAX(highest, doc_int(json_array_get(array, i), key, -1));
    return highest;
}

status properties_set(json_t *properties, const json_t *update, error *err) {
    json_t *values;
    TRY(doc_need_object(update, "updates", &values, err));
    TRY(optional_strings(update, "updates", &values, err));
    json_object_update(properties, values);
    return OK;
}

status properties_remove(json_t *properties, const json_t *update, error *err) {
    json_t *keys;
    TRY(doc_need_array(update, "removals", &keys, err));
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = json_string_value(json_array_get(keys, i));
        if (!key)
            return fail(err, ST_INVALID, "\"removals\" must hold strings");
        json_object_del(properties, key);
    }
    return OK;
}

const char *location_trim(const char *location, arena *mem) {
    slice text = slice_text(location);
    while (slice_ends_with(text, SLICE("/")))
        text.len--;
    return arena_text(mem, text);
}

status metadata_unpack(slice stored, buffer *unpacked, slice *text, error *err) {
    *text = stored;
    if (codec_sniff(stored) != CODEC_GZIP)
        return OK;
    SCOPED(compressor_release) compressor gzip = {0};
    TRY(decompress_append(&gzip, CODEC_GZIP, stored, METADATA_MAX_BYTES, unpacked, err));
    *text = buffer_view(unpacked);
    return OK;
}

status blame_metadata_file(status result, const char *name, error *err) {
    if (succeeded(result))
        return OK;
    if (result.code == ST_UNSUPPORTED)
        return fail(err, ST_UNSUPPORTED, "%s: %s", name, err->text);
    return fail(err, ST_CORRUPT, "%s is not valid Iceberg metadata: %s", name, err->text);
}
