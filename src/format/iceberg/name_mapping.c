#include "format/iceberg/name_mapping.h"

#include "base/stored_document.h"

static json_t *array_member(json_t *entry, const char *key) {
    json_t *found = doc_get(entry, key);
    return json_is_array(found) ? found : doc_set_array(entry, key);
}

static void remove_name(json_t *names, const char *name) {
    for (size_t i = json_array_size(names); i > 0; i--) {
        if (text_equal(json_string_value(json_array_get(names, i - 1)), name))
            json_array_remove(names, i - 1);
    }
}

// Gives the field's name to its own entry alone, and lends that entry.
static json_t *claim_name(json_t *entries, const field *owner) {
    json_t *own = NULL;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        remove_name(doc_get(entry, "names"), owner->name);
        if (doc_int(entry, "field-id", INT64_MIN) == owner->id)
            own = entry;
    }
    if (!own) {
        own = doc_append_object(entries);
        doc_set_int(own, "field-id", owner->id);
    }
    doc_append(array_member(own, "names"), doc_string(slice_text(owner->name)));
    return own;
}

static void map_children(json_t *entries, const field *parent) {
    for (size_t i = 0; i < parent->child_count; i++) {
        const field *child = &parent->children[i];
        json_t *entry = claim_name(entries, child);
        if (child->child_count > 0 && child->type.kind != TYPE_VARIANT)
            map_children(array_member(entry, "fields"), child);
    }
}

status name_mapping_extend(const char *mapping, const schema *s, arena *mem, const char **out,
                           error *err) {
    json_t *entries;
    TRY_IN(stored_parse(slice_text(mapping), mem, &entries, err), err,
           "the table's '" NAME_MAPPING_PROPERTY "'");
    if (!json_is_array(entries))
        return fail(err, ST_INVALID, "the table's '" NAME_MAPPING_PROPERTY "' is not an array");
    map_children(entries, &s->root);
    *out = doc_dump(mem, entries);
    return OK;
}
