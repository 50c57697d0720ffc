#include "format/iceberg/partition_spec.h"

#include "base/map.h"
#include "format/iceberg/members.h"

static status read_source(const json_t *from, arena *mem, int32_t *source_id, transform *t,
                          error *err) {
    const json_t *several = doc_get(from, "source-ids");
    if (json_array_size(several) > 1)
        return fail(err, ST_UNSUPPORTED, "transforms of several columns are not supported");
    if (json_array_size(several) == 1 && !doc_get(from, "source-id"))
        *source_id = (int32_t)json_integer_value(json_array_get(several, 0));
    else
        TRY(member_id(from, "source-id", source_id, err));
    const char *name;
    TRY(doc_need_text(from, "transform", &name, err));
    return transform_parse(arena_copy_text(mem, name), t, err);
}

static status read_partition_field(const json_t *from, arena *mem, partition_field *f, error *err) {
    TRY(read_source(from, mem, &f->source_id, &f->transform, err));
    TRY(optional_id(from, "field-id", &f->field_id, err));
    TRY(doc_need_text(from, "name", &f->name, err));
    if (!*f->name)
        return fail(err, ST_INVALID, "its name is empty");
    f->name = arena_copy_text(mem, f->name);
    return OK;
}

static status check_field_count(const json_t *fields, error *err) {
    if (json_array_size(fields) > SCHEMA_MAX_LEAVES)
        return fail(err, ST_LIMIT, "a partition spec or sort order has at most %d fields",
                    SCHEMA_MAX_LEAVES);
    return OK;
}

status partition_spec_from_json(const json_t *from, arena *mem, partition_spec *out, error *err) {
    *out = (partition_spec){0};
    json_t *given = (json_t *)from;
    if (!json_is_array(from)) {
        TRY_IN(optional_id(from, "spec-id", &out->id, err), err, "partition spec");
        TRY_IN(doc_need_array(from, "fields", &given, err), err, "partition spec");
    }
    TRY(check_field_count(given, err));
    partition_field *fields = ARENA_ARRAY(mem, partition_field, json_array_size(given));
    for (size_t i = 0; i < json_array_size(given); i++) {
        fields[i].field_id = FIRST_PARTITION_FIELD_ID + (int32_t)i;
        TRY_IN(read_partition_field(json_array_get(given, i), mem, &fields[i], err), err,
               "partition field %zu", i + 1);
    }
    out->fields = fields;
    out->field_count = json_array_size(given);
    return OK;
}

json_t *partition_fields_to_json(const partition_spec *spec) {
    SCOPED(arena_release) arena mem = {0};
    json_t *fields = json_array();
    for (size_t i = 0; i < spec->field_count; i++) {
        const partition_field *f = &spec->fields[i];
        json_t *item = doc_append_object(fields);
        doc_set_text(item, "name", f->name);
        doc_set_text(item, "transform", transform_name(f->transform, &mem));
        doc_set_int(item, "source-id", f->source_id);
        doc_set_int(item, "field-id", f->field_id);
    }
    return fields;
}

json_t *partition_spec_to_json(const partition_spec *spec) {
    return json_pack("{si so}", "spec-id", spec->id, "fields", partition_fields_to_json(spec));
}

static status check_source(const schema *s, int32_t source_id, transform t, error *err) {
    const field *source = schema_find_id(s, source_id);
    if (!source)
        return fail(err, ST_INVALID, "the schema has no column with the id %d", source_id);
    if (type_is_nested(source->type.kind) || source->rep_level > 0)
        return fail(err, ST_INVALID, "%s is not a primitive outside lists and maps", source->path);
    TRY_IN(transform_check(t, source->type, err), err, "column %s", source->path);
    return OK;
}

static status check_partition_field(const partition_field *f, const schema *s, error *err) {
    // In V1, a field whose column was dropped stays, as void.
    if (f->transform.kind == TRANSFORM_VOID)
        return OK;
    const field *namesake = schema_find_path(s, f->name);
    if (namesake && namesake->id != f->source_id)
        return fail(err, ST_INVALID, "another column has that name");
    return check_source(s, f->source_id, f->transform, err);
}

status partition_spec_check(const partition_spec *spec, const schema *s, error *err) {
    SCOPED(map_release) map names = {0};
    SCOPED(map_release) map ids = {0};
    for (size_t i = 0; i < spec->field_count; i++) {
        const partition_field *f = &spec->fields[i];
        if (!set_add(&names, slice_text(f->name)))
            return fail(err, ST_INVALID, "two partition fields are named %s", f->name);
        if (!set_add(&ids, slice_of(&f->field_id, sizeof f->field_id)))
            return fail(err, ST_INVALID, "two partition fields have the id %d", f->field_id);
        TRY_IN(check_partition_field(f, s, err), err, "partition field %s", f->name);
    }
    return OK;
}

static status read_choice(const json_t *from, const char *key, const char *no, const char *yes,
                          bool *out, error *err) {
    const char *given = doc_text(from, key);
    *out = text_equal(given, yes);
    if (!*out && !text_equal(given, no))
        return fail(err, ST_INVALID, "\"%s\" must be \"%s\" or \"%s\"", key, no, yes);
    return OK;
}

static status read_sort_field(const json_t *from, arena *mem, sort_field *f, error *err) {
    TRY(read_source(from, mem, &f->source_id, &f->transform, err));
    TRY(read_choice(from, "direction", "asc", "desc", &f->descending, err));
    return read_choice(from, "null-order", "nulls-first", "nulls-last", &f->nulls_last, err);
}

status sort_order_from_json(const json_t *from, arena *mem, sort_order *out, error *err) {
    *out = (sort_order){0};
    json_t *given;
    TRY_IN(optional_id(from, "order-id", &out->id, err), err, "sort order");
    TRY_IN(doc_need_array(from, "fields", &given, err), err, "sort order");
    TRY(check_field_count(given, err));
    sort_field *fields = ARENA_ARRAY(mem, sort_field, json_array_size(given));
    for (size_t i = 0; i < json_array_size(given); i++)
        TRY_IN(read_sort_field(json_array_get(given, i), mem, &fields[i], err), err,
               "sort field %zu", i + 1);
    out->fields = fields;
    out->field_count = json_array_size(given);
    return OK;
}

json_t *sort_order_to_json(const sort_order *order) {
    SCOPED(arena_release) arena mem = {0};
    json_t *out = json_pack("{si}", "order-id", order->id);
    json_t *fields = doc_set_array(out, "fields");
    for (size_t i = 0; i < order->field_count; i++) {
        const sort_field *f = &order->fields[i];
        json_t *item = doc_append_object(fields);
        doc_set_text(item, "transform", transform_name(f->transform, &mem));
        doc_set_int(item, "source-id", f->source_id);
        doc_set_text(item, "direction", f->descending ? "desc" : "asc");
        doc_set_text(item, "null-order", f->nulls_last ? "nulls-last" : "nulls-first");
    }
    return out;
}

status sort_order_check(const sort_order *order, const schema *s, error *err) {
    for (size_t i = 0; i < order->field_count; i++) {
        const sort_field *f = &order->fields[i];
        TRY_IN(check_source(s, f->source_id, f->transform, err), err, "sort field %zu", i + 1);
    }
    return OK;
}
