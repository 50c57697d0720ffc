#include "base/stored_document.h"

status stored_check_tree(size_t tree_bytes, error *err) {
    if (tree_bytes <= STORED_TREE_MAX_BYTES)
        return OK;
    return fail(err, ST_LIMIT, "the JSON would take %zu MiB once parsed, and the limit is %zu MiB",
                (tree_bytes + MIB - 1) / MIB, (size_t)(STORED_TREE_MAX_BYTES / MIB));
}

status stored_parse(slice text, arena *mem, json_t **out, error *err) {
    TRY(stored_check_tree(doc_tree_bytes(text), err));
    return doc_parse(text, mem, out, err);
}

slice stored_first_value(slice text) {
    size_t depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = text.ptr[i];
        if (c == '"')
            in_string = !in_string;
        else if (in_string)
            i += c == '\\';
        else if (c == '{' || c == '[')
            depth++;
        else if (depth > 0)
            depth -= c == '}' || c == ']';
        else if (c == ',' || c == ':' || c == '}' || c == ']')
            return slice_take(text, i);
    }
    return text;
}

// Takes a value off the front of *rest, and the mark that follows it.
static slice take_value(slice *rest) {
    slice value = stored_first_value(*rest);
    *rest = slice_drop(*rest, value.len + 1);
    return slice_trim(value);
}

slice stored_member(slice object, const char *key) {
    slice rest = slice_trim(object);
    if (!slice_skip_prefix(&rest, SLICE("{")))
        return (slice){0};
    while (rest.len > 0) {
        slice name = take_value(&rest);
        slice value = take_value(&rest);
        if (slice_skip_prefix(&name, SLICE("\"")) && slice_skip_prefix(&name, slice_text(key)) &&
            slice_is(name, "\""))
            return value;
    }
    return (slice){0};
}
