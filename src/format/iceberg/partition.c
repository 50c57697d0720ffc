#include "format/iceberg/partition.h"

#include "base/map.h"
#include "base/random.h"
#include "format/iceberg/single_value.h"

#include <math.h>

static bool is_opaque(const partition_field *f, const field *source) {
    if (f->transform.kind == TRANSFORM_VOID)
        return false;
    error unused;
    return !source || failed(transform_check(f->transform, source->type, &unused));
}

static data_type value_type(const partition_field *f, const field *source) {
    // A field that is always null still needs a type that Avro can store.
    bool storable = source && source->type.kind <= TYPE_BINARY;
    return storable ? transform_result_type(f->transform, source->type)
                    : (data_type){.kind = TYPE_INT};
}

partition_type partition_type_of(const table_metadata *m, const schema *current,
                                 const partition_spec *spec, arena *mem) {
    data_type *types = ARENA_ARRAY(mem, data_type, spec->field_count);
    partition_type result = {.spec = spec, .types = types};
    for (size_t i = 0; i < spec->field_count; i++) {
        const partition_field *f = &spec->fields[i];
        const field *source = schema_find_id(current ? current : m->schema, f->source_id);
        if (!source)
            source = metadata_find_field(m, f->source_id);
        if (is_opaque(f, source)) {
            types[i] = (data_type){.kind = TYPE_UNKNOWN};
            result.is_opaque = true;
        } else {
            types[i] = value_type(f, source);
        }
    }
    return result;
}

bool partition_spec_is_empty(const partition_spec *spec) {
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].transform.kind != TRANSFORM_VOID)
            return false;
    return true;
}

void key_append_value(buffer *key, type_kind kind, datum value) {
    buffer_append_byte(key, value.is_null);
    if (value.is_null)
        return;
    if ((kind == TYPE_FLOAT || kind == TYPE_DOUBLE) && isnan(value.real))
        value.real = NAN;
    size_t start = key->len;
    buffer_append_le32(key, 0);
    single_value_encode(key, kind, value);
    store_le32(key->ptr + start, (uint32_t)(key->len - start));
}

void partition_append_key(buffer *key, const partition_type *type, const datum *values) {
    for (size_t i = 0; i < type->spec->field_count; i++)
        key_append_value(key, type->types[i].kind, values[i]);
}

static json_t *fixed_type(int32_t field_id, size_t size, const char *logical_type) {
    json_t *type = json_pack("{ss so sI}", "type", "fixed", "name", json_sprintf("f%d", field_id),
                             "size", (json_int_t)size);
    doc_set_text(type, "logicalType", logical_type);
    return type;
}

static json_t *avro_type_json(data_type type, int32_t field_id) {
    switch (type.kind) {
    case TYPE_BOOLEAN:
        return json_string("boolean");
    case TYPE_INT:
        return json_string("int");
    case TYPE_FLOAT:
        return json_string("float");
    case TYPE_DOUBLE:
        return json_string("double");
    case TYPE_STRING:
        return json_string("string");
    case TYPE_BINARY:
        return json_string("bytes");
    case TYPE_DATE:
        return json_pack("{ss ss}", "type", "int", "logicalType", "date");
    case TYPE_TIME:
        return json_pack("{ss ss}", "type", "long", "logicalType", "time-micros");
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return json_pack("{ss ss sb}", "type", "long", "logicalType", "timestamp-micros",
                         "adjust-to-utc", type.kind == TYPE_TIMESTAMPTZ);
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ_NS:
        return json_pack("{ss ss sb}", "type", "long", "logicalType", "timestamp-nanos",
                         "adjust-to-utc", type.kind == TYPE_TIMESTAMPTZ_NS);
    case TYPE_UUID:
        return fixed_type(field_id, UUID_BYTES, "uuid");
    case TYPE_FIXED:
        return fixed_type(field_id, (size_t)type.length, NULL);
    case TYPE_DECIMAL: {
        json_t *decimal = fixed_type(field_id, decimal_stored_bytes(type.precision), "decimal");
        doc_set_int(decimal, "precision", type.precision);
        doc_set_int(decimal, "scale", type.scale);
        return decimal;
    }
    default:
        return json_string("long");
    }
}

// Spelling a name out can make it another's: "a b" and "a_x20b". Readers go by the field's id.
static const char *claim_avro_name(map *taken, const char *wanted, arena *mem) {
    const char *name = avro_safe_name(wanted, mem);
    while (!set_add(taken, slice_text(name)))
        name = arena_format(mem, "%s_", name);
    return name;
}

json_t *partition_avro_fields(const partition_type *type) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(map_release) map names = {0};
    json_t *fields = json_array();
    for (size_t i = 0; i < type->spec->field_count; i++) {
        const partition_field *f = &type->spec->fields[i];
        const char *name = claim_avro_name(&names, f->name, &mem);
        json_t *member = json_pack("{ss s[so] sn si}", "name", name, "type", "null",
                                   avro_type_json(type->types[i], f->field_id), "default",
                                   "field-id", f->field_id);
        if (!text_equal(name, f->name))
            doc_set_text(member, "iceberg-field-name", f->name);
        doc_append(fields, member);
    }
    return fields;
}

static void encode_value(buffer *out, data_type type, datum value) {
    switch (type.kind) {
    case TYPE_BOOLEAN:
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
    case TYPE_UUID:
    case TYPE_FIXED:
        single_value_encode(out, type.kind, value);
        break;
    case TYPE_STRING:
    case TYPE_BINARY:
        avro_write_bytes(out, value.bytes);
        break;
    case TYPE_DECIMAL:
        for (size_t i = decimal_stored_bytes(type.precision); i > 0; i--)
            buffer_append_byte(out, (uint8_t)((uint128)value.decimal >> (8 * (i - 1))));
        break;
    default:
        avro_write_long(out, value.integer);
    }
}

void partition_encode(buffer *out, const partition_type *type, const datum *values) {
    for (size_t i = 0; i < type->spec->field_count; i++)
        if (avro_write_presence(out, !values[i].is_null))
            encode_value(out, type->types[i], values[i]);
}

static datum decode_bytes(cursor *c, const avro_type *stored, data_type type, arena *mem) {
    slice bytes = arena_copy(mem, avro_read_bytes(c, stored));
    uint8_t uuid[UUID_BYTES];
    if (type.kind == TYPE_UUID && uuid_from_text(bytes, uuid))
        bytes = arena_copy(mem, slice_of(uuid, sizeof uuid));
    datum value;
    bool fits = type.kind != TYPE_FIXED || bytes.len == (size_t)type.length;
    if (!single_value_decode(bytes, type.kind, &value) || !fits)
        cursor_fail(c);
    return value;
}

static datum decode_value(cursor *c, const avro_type *stored, data_type type, arena *mem) {
    stored = avro_branch(c, stored);
    if (stored->kind == AVRO_NULL)
        return (datum){.is_null = true};
    switch (type.kind) {
    case TYPE_UNKNOWN: {
        slice start = c->rest;
        avro_skip(c, stored);
        return (datum){.bytes = arena_copy(mem, slice_take(start, start.len - c->rest.len))};
    }
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return (datum){.real = avro_read_real(c, stored)};
    case TYPE_DECIMAL:
    case TYPE_STRING:
    case TYPE_UUID:
    case TYPE_FIXED:
    case TYPE_BINARY:
        return decode_bytes(c, stored, type, mem);
    default:
        return (datum){.integer = avro_read_integer(c, stored, 0)};
    }
}

// The spec's field that a stored member holds, or the field count if there is none.
static size_t place_in_spec(const partition_spec *spec, int32_t field_id) {
    size_t place = 0;
    while (place < spec->field_count && spec->fields[place].field_id != field_id)
        place++;
    return place;
}

const datum *partition_decode(cursor *c, const avro_type *stored, const partition_type *type,
                              arena *mem) {
    const partition_spec *spec = type->spec;
    datum *values = ARENA_ARRAY(mem, datum, spec->field_count);
    size_t missing = 0;
    for (size_t i = 0; i < spec->field_count; i++) {
        values[i].is_null = true;
        missing += spec->fields[i].transform.kind != TRANSFORM_VOID;
    }
    const avro_type *record = avro_read_record(c, stored);
    for (size_t i = 0; record && i < record->member_count; i++) {
        const avro_member *member = &record->members[i];
        size_t place = place_in_spec(spec, member->field_id);
        if (place == spec->field_count || spec->fields[place].transform.kind == TRANSFORM_VOID) {
            avro_skip(c, member->type);
            continue;
        }
        values[place] = decode_value(c, member->type, type->types[place], mem);
        missing--;
    }
    if (missing)
        cursor_fail(c);
    return values;
}
