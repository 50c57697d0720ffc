// A loader's options as text, which is how both its users are given them.
#include "table/loader.h"

static status set_create(loader_options *options, const char *value, error *err) {
    static const char *const modes[] = {
        [CREATE_OFF] = "off", [CREATE_TABLE] = "create", [CREATE_UPDATE] = "update", NULL};
    int mode = text_index(modes, value);
    if (mode < 0)
        return fail(err, ST_INVALID, "create must be off, create or update, not '%s'", value);
    options->create = (create_mode)mode;
    return OK;
}

static status set_property(loader_options *options, const char *pair, arena *mem, error *err) {
    if (!options->properties)
        options->properties = doc_keep(mem, json_object());
    slice value = slice_text(pair);
    const char *key = arena_text(mem, slice_cut(&value, '='));
    if (text_starts_with(key, "calve."))
        return fail(err, ST_INVALID, "properties that start with calve. are Calve's own");
    if (!*key || !strchr(pair, '=') ||
        json_object_set_new(options->properties, key, doc_string(value)) != 0)
        return fail(err, ST_INVALID, "a property is written KEY=VALUE, not '%s'", pair);
    return OK;
}

status loader_option_set(loader_options *options, const char *name, const char *value, arena *mem,
                         error *err) {
    if (text_equal(name, "create"))
        return set_create(options, value, err);
    if (text_equal(name, "property"))
        return set_property(options, value, mem, err);
    if (text_equal(name, "partition"))
        return partition_terms_parse(value, mem, &options->partitioning, err);
    if (!text_equal(name, "schema"))
        return fail(err, ST_INVALID, "there is no option \"%s\"", name);
    record_schema *declared = ARENA_NEW(mem, record_schema);
    options->declared = declared;
    return json_schema_convert(slice_text(value), &(json_schema_options){0}, mem, declared, err);
}
