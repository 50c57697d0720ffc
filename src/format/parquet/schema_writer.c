#include "format/parquet/schema_writer.h"

#include "format/parquet/plain.h"

typedef struct {
    logical_type logical;
    converted_type converted;
    parquet_time_unit unit;
    bool is_utc;
} annotation;

static const annotation annotations[TYPE_MAP + 1] = {
    [TYPE_DECIMAL] = {LOGICAL_DECIMAL, CONVERTED_DECIMAL},
    [TYPE_DATE] = {LOGICAL_DATE, CONVERTED_DATE},
    [TYPE_TIME] = {LOGICAL_TIME, CONVERTED_TIME_MICROS, UNIT_MICROS},
    [TYPE_TIMESTAMP] = {LOGICAL_TIMESTAMP, CONVERTED_TIMESTAMP_MICROS, UNIT_MICROS},
    [TYPE_TIMESTAMPTZ] = {LOGICAL_TIMESTAMP, CONVERTED_TIMESTAMP_MICROS, UNIT_MICROS, true},
    [TYPE_TIMESTAMP_NS] = {LOGICAL_TIMESTAMP, CONVERTED_NONE, UNIT_NANOS},
    [TYPE_TIMESTAMPTZ_NS] = {LOGICAL_TIMESTAMP, CONVERTED_NONE, UNIT_NANOS, true},
    [TYPE_STRING] = {LOGICAL_STRING, CONVERTED_UTF8},
    [TYPE_UUID] = {LOGICAL_UUID, CONVERTED_NONE},
    [TYPE_GEOMETRY] = {LOGICAL_GEOMETRY, CONVERTED_NONE},
    [TYPE_GEOGRAPHY] = {LOGICAL_GEOGRAPHY, CONVERTED_NONE},
    [TYPE_UNKNOWN] = {LOGICAL_UNKNOWN, CONVERTED_NONE},
    [TYPE_VARIANT] = {LOGICAL_VARIANT, CONVERTED_NONE},
    [TYPE_LIST] = {LOGICAL_LIST, CONVERTED_LIST},
    [TYPE_MAP] = {LOGICAL_MAP, CONVERTED_MAP},
};

bool field_is_stored(const field *f) {
    if (f->type.kind != TYPE_UNKNOWN || f->parent->type.kind != TYPE_STRUCT)
        return true;
    for (size_t i = 0; i < f->parent->child_count; i++)
        if (f->parent->children[i].type.kind != TYPE_UNKNOWN)
            return false;
    return true;
}

status field_check_storable(const field *f, error *err) {
    if (f->type.kind == TYPE_STRUCT && f->child_count == 0)
        return fail(err, ST_UNSUPPORTED, "Parquet cannot store %s, which has no fields",
                    f->parent ? f->path : "a schema");
    for (size_t i = 0; i < f->child_count; i++)
        TRY(field_check_storable(&f->children[i], err));
    return OK;
}

// The name of the repeated group between a list or map and its children; null for other fields.
static const char *repeated_group_name(const field *f) {
    if (f->type.kind == TYPE_LIST)
        return "list";
    return f->type.kind == TYPE_MAP ? "key_value" : NULL;
}

static void put_logical_type(thrift_writer *element, data_type type) {
    annotation note = annotations[type.kind];
    thrift_writer choice = thrift_put_struct(element, 10);
    thrift_writer details = thrift_put_struct(&choice, (int)note.logical);
    if (note.unit) {
        thrift_put_bool(&details, 1, note.is_utc);
        thrift_writer unit = thrift_put_struct(&details, 2);
        thrift_put_empty_struct(&unit, (int)note.unit);
        thrift_end(&unit);
    } else if (type.kind == TYPE_DECIMAL) {
        thrift_put_i32(&details, 1, type.scale);
        thrift_put_i32(&details, 2, type.precision);
    } else if (type.kind == TYPE_VARIANT) {
        thrift_put_byte(&details, 1, 1); // The version of its specification.
    } else if (type.kind == TYPE_GEOMETRY || type.kind == TYPE_GEOGRAPHY) {
        if (type.crs)
            thrift_put_bytes(&details, 1, slice_text(type.crs));
        if (type.algorithm)
            thrift_put_i32(&details, 2, text_index(geography_algorithms, type.algorithm));
    }
    thrift_end(&details);
    thrift_end(&choice);
}

static int64_t stored_child_count(const field *f) {
    int64_t count = 0;
    for (size_t i = 0; i < f->child_count; i++)
        count += field_is_stored(&f->children[i]);
    return count;
}

static void put_element(buffer *out, const field *f) {
    thrift_writer t = {out};
    bool is_group = type_is_nested(f->type.kind);
    if (!is_group)
        thrift_put_i32(&t, 1, physical_type_of(f->type));
    if (!is_group && physical_type_of(f->type) == PHYSICAL_FIXED)
        thrift_put_i32(&t, 2, (int64_t)stored_width(f->type));
    if (f->parent)
        thrift_put_i32(&t, 3, f->required ? REPETITION_REQUIRED : REPETITION_OPTIONAL);
    thrift_put_bytes(&t, 4, slice_text(f->parent ? f->name : "table"));
    if (is_group)
        thrift_put_i32(&t, 5, repeated_group_name(f) ? 1 : stored_child_count(f));
    annotation note = annotations[f->type.kind];
    if (note.logical && note.converted != CONVERTED_NONE)
        thrift_put_i32(&t, 6, note.converted);
    if (f->type.kind == TYPE_DECIMAL) {
        thrift_put_i32(&t, 7, f->type.scale);
        thrift_put_i32(&t, 8, f->type.precision);
    }
    if (f->parent && f->parent->type.kind != TYPE_VARIANT)
        thrift_put_i32(&t, 9, f->id);
    if (note.logical)
        put_logical_type(&t, f->type);
    thrift_end(&t);
}

// Depth first. Returns how many elements it wrote.
static size_t put_elements(buffer *out, const field *f) {
    size_t count = 1;
    put_element(out, f);
    if (repeated_group_name(f)) {
        thrift_writer group = {out};
        thrift_put_i32(&group, 3, REPETITION_REPEATED);
        thrift_put_bytes(&group, 4, slice_text(repeated_group_name(f)));
        thrift_put_i32(&group, 5, (int64_t)f->child_count);
        thrift_end(&group);
        count++;
    }
    for (size_t i = 0; i < f->child_count; i++)
        if (field_is_stored(&f->children[i]))
            count += put_elements(out, &f->children[i]);
    return count;
}

void schema_put_elements(thrift_writer *t, int id, const schema *s) {
    SCOPED(buffer_release) buffer elements = {0};
    thrift_put_list(t, id, THRIFT_STRUCT, put_elements(&elements, &s->root));
    buffer_append(t->out, buffer_view(&elements));
}

static void add_path(buffer *out, const field *f) {
    if (!f->parent)
        return;
    add_path(out, f->parent);
    thrift_add_bytes(out, slice_text(f->name));
    if (repeated_group_name(f))
        thrift_add_bytes(out, slice_text(repeated_group_name(f)));
}

void schema_put_path(thrift_writer *t, int id, const field *leaf) {
    size_t length = leaf->rep_level;
    for (const field *f = leaf; f->parent; f = f->parent)
        length++;
    thrift_put_list(t, id, THRIFT_BINARY, length);
    add_path(t->out, leaf);
}
