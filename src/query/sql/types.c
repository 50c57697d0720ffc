#include "query/sql/types.h"

#include "base/bytes.h"

enum { MAX_TYPE_DEPTH = 32, MAX_DECIMAL_DIGITS = 38 };

static const sql_scalar scalars[] = {
    {"varchar", "string", "VARCHAR", "string", INT32_MAX, NULL, TEXTS("char")},
    {"boolean", "boolean", "BOOLEAN", "boolean"},
    {"integer", "int", "INTEGER", "int", 10, NULL, TEXTS("usmallint")},
    {"tinyint", "tinyint", "TINYINT", NULL, 3},
    {"smallint", "smallint", "SMALLINT", NULL, 5, NULL, TEXTS("utinyint")},
    {"bigint", "bigint", "BIGINT", "long", 19, NULL, TEXTS("hugeint", "ubigint", "uinteger")},
    {"float", "float", "FLOAT", "float", 17, "calve_double", TEXTS("real")},
    {"double", "double", "DOUBLE", "double", 17, "calve_double"},
    {"date", "date", "DATE", "date"},
    {"time", "time", "TIME", "time", 3, "calve_time"},
    {"timestamp", "timestamp", "TIMESTAMP", "timestamp", 3, "calve_timestamp",
     TEXTS("timestamp_s", "timestamp_ms", "timestamp_ns")},
    {"timestamp with time zone", "timestamp", "TIMESTAMPTZ", "timestamptz", 3, "calve_instant",
     TEXTS("timestamptz_ns")},
    {"varbinary", "binary", "BLOB", "binary", 1 << 30, "calve_bytes", TEXTS("fixed")},
    {"uuid", "uuid", "UUID", "uuid"},
    {"json", "json", "JSON", NULL},
    {"interval day to second", "interval", "INTERVAL", NULL, 0, "calve_interval"},
};

static const sql_scalar *find_scalar(slice name) {
    for (const sql_scalar *s = scalars; s < scalars + COUNT_OF(scalars); s++) {
        const char *const *spelling = TEXTS(s->athena, s->hive, s->duckdb, s->iceberg);
        for (; *spelling; spelling++) {
            if (slice_equal_folded(name, slice_text(*spelling)))
                return s;
        }
        for (spelling = s->other_spellings; spelling && *spelling; spelling++) {
            if (slice_equal_folded(name, slice_text(*spelling)))
                return s;
        }
    }
    return NULL;
}

const sql_type *sql_type_varchar(arena *mem) {
    sql_type *type = ARENA_NEW(mem, sql_type);
    type->scalar = &scalars[0];
    return type;
}

static status read_type(token_reader *r, int depth, const sql_type **out, error *err);

static status read_members(token_reader *r, int depth, sql_type *type, error *err) {
    const char *closer = token_is(r->at, "<") ? ">" : ")";
    TRY(reader_expect(r, token_is(r->at, "<") ? "<" : "(", err));
    size_t wanted = type->kind == SQL_MAP ? 2 : 1;
    do {
        sql_column member = {0};
        if (type->kind == SQL_ROW) {
            member.name = r->at->text;
            if (!token_is_name(r->at))
                return reader_mismatch(r, "a field's name", err);
            r->at++;
            reader_accept(r, ":");
        }
        TRY(read_type(r, depth + 1, &member.type, err));
        VEC_PUSH_IN(r->mem, &type->members, member);
    } while ((type->kind == SQL_ROW || type->members.len < wanted) && reader_accept(r, ","));
    return reader_expect(r, type->members.len < wanted ? "," : closer, err);
}

static status read_decimal(token_reader *r, sql_type *type, error *err) {
    type->precision = MAX_DECIMAL_DIGITS;
    if (!reader_accept(r, "("))
        return OK;
    token_reader start = *r;
    TRY(reader_count(r, &type->precision, err));
    if (reader_accept(r, ","))
        TRY(reader_count(r, &type->scale, err));
    if (type->precision < MAX(1, type->scale) || type->precision > MAX_DECIMAL_DIGITS)
        return reader_mismatch(&start, "a precision from the scale to 38", err);
    return reader_expect(r, ")", err);
}

static status read_scalar(token_reader *r, sql_type *type, error *err) {
    type->scalar = r->at->kind == TOKEN_WORD ? find_scalar(slice_text(r->at->text)) : NULL;
    if (!type->scalar)
        return reader_mismatch(r, "a type", err);
    bool is_timestamp = token_is(r->at++, "timestamp");
    reader_accept(r, "precision");
    if (reader_accept(r, "(")) {
        TRY(reader_count(r, &type->precision, err));
        TRY(reader_expect(r, ")", err));
    }
    if (is_timestamp && reader_accept(r, "with time zone"))
        type->scalar = find_scalar(SLICE("timestamptz"));
    else if (is_timestamp)
        reader_accept(r, "without time zone");
    return OK;
}

static sql_kind read_kind(token_reader *r) {
    if (reader_accept(r, "array"))
        return SQL_ARRAY;
    if (reader_accept(r, "map"))
        return SQL_MAP;
    if (reader_accept(r, "row") || reader_accept(r, "struct"))
        return SQL_ROW;
    return reader_accept(r, "decimal") ? SQL_DECIMAL : SQL_SCALAR;
}

static status read_type(token_reader *r, int depth, const sql_type **out, error *err) {
    sql_type *type = ARENA_NEW(r->mem, sql_type);
    *out = type;
    if (depth > MAX_TYPE_DEPTH)
        return reader_mismatch(r, "a type that nests at most 32 deep", err);
    type->kind = read_kind(r);
    if (type->kind == SQL_SCALAR)
        TRY(read_scalar(r, type, err));
    else if (type->kind == SQL_DECIMAL)
        TRY(read_decimal(r, type, err));
    else
        TRY(read_members(r, depth, type, err));
    while (depth++ < MAX_TYPE_DEPTH && reader_accept(r, "[ ]")) {
        sql_type *array = ARENA_NEW(r->mem, sql_type);
        array->kind = SQL_ARRAY;
        VEC_PUSH_IN(r->mem, &array->members, (sql_column){.type = *out});
        *out = array;
    }
    return OK;
}

status sql_type_read(token_reader *r, const sql_type **out, error *err) {
    return read_type(r, 0, out, err);
}

status sql_type_parse(const char *text, arena *mem, const sql_type **out, error *err) {
    token_reader r = {.mem = mem};
    TRY(sql_tokenize(slice_text(text), NULL, mem, &r.at, err));
    TRY(sql_type_read(&r, out, err));
    return r.at->kind == TOKEN_END ? OK : reader_mismatch(&r, "the end of the type", err);
}

void sql_type_append_duckdb(buffer *out, const sql_type *type) {
    if (type->kind == SQL_SCALAR) {
        buffer_append_text(out, type->scalar->duckdb);
    } else if (type->kind == SQL_DECIMAL) {
        buffer_format(out, "DECIMAL(%d, %d)", (int)type->precision, (int)type->scale);
    } else if (type->kind == SQL_ARRAY) {
        sql_type_append_duckdb(out, type->members.items[0].type);
        buffer_append_text(out, "[]");
    } else {
        buffer_append_text(out, type->kind == SQL_MAP ? "MAP(" : "STRUCT(");
        VEC_EACH (member, &type->members) {
            buffer_append_text(out, member == type->members.items ? "" : ", ");
            if (member->name)
                sql_append_name(out, member->name);
            sql_type_append_duckdb(out, member->type);
        }
        buffer_append_byte(out, ')');
    }
}

static void append_hive_field_name(buffer *out, const char *name) {
    bool is_plain = !ascii_is_digit((uint8_t)name[0]);
    for (const char *c = name; *c; c++)
        is_plain &= ascii_is_alnum((uint8_t)*c) || *c == '_';
    if (is_plain)
        buffer_append_text(out, name);
    else
        sql_append_name(out, name);
    buffer_append_byte(out, ':');
}

static void append_hive(buffer *out, const sql_type *type) {
    static const char *const openers[] = {
        [SQL_ARRAY] = "array<", [SQL_MAP] = "map<", [SQL_ROW] = "struct<"};
    if (type->kind == SQL_SCALAR) {
        buffer_append_text(out, type->scalar->hive);
    } else if (type->kind == SQL_DECIMAL) {
        buffer_format(out, "decimal(%d,%d)", (int)type->precision, (int)type->scale);
    } else {
        VEC_EACH (member, &type->members) {
            buffer_append_text(out, member == type->members.items ? openers[type->kind] : ",");
            if (member->name)
                append_hive_field_name(out, member->name);
            append_hive(out, member->type);
        }
        buffer_append_byte(out, '>');
    }
}

const char *sql_type_to_hive(arena *mem, const sql_type *type) {
    SCOPED(buffer_release) buffer text = {0};
    append_hive(&text, type);
    return arena_text(mem, buffer_view(&text));
}

json_t *sql_column_describe(const sql_column *column) {
    static const char *const names[] = {
        [SQL_DECIMAL] = "decimal", [SQL_ARRAY] = "array", [SQL_MAP] = "map", [SQL_ROW] = "row"};
    const sql_type *type = column->type;
    json_t *described = json_object();
    doc_set_text(described, "name", column->name);
    doc_set_text(described, "type", type->scalar ? type->scalar->athena : names[type->kind]);
    doc_set_int(described, "precision", type->scalar ? type->scalar->precision : type->precision);
    doc_set_int(described, "scale", type->scale);
    return described;
}

static status set_iceberg_type(json_t *parent, const char *key, const sql_type *type,
                               int64_t *last_id, error *err) {
    if (type->kind == SQL_DECIMAL) {
        doc_set(parent, key,
                json_sprintf("decimal(%d, %d)", (int)type->precision, (int)type->scale));
        return OK;
    }
    if (type->kind == SQL_SCALAR) {
        if (!type->scalar->iceberg)
            return fail(err, ST_UNSUPPORTED, "Iceberg has no type %s", type->scalar->hive);
        doc_set_text(parent, key, type->scalar->iceberg);
        return OK;
    }
    json_t *nested = doc_set_object(parent, key);
    const sql_column *members = type->members.items;
    if (type->kind == SQL_ROW) {
        doc_set_text(nested, "type", "struct");
        return sql_columns_to_iceberg(&type->members, doc_set_array(nested, "fields"), last_id,
                                      err);
    }
    if (type->kind == SQL_ARRAY) {
        doc_set_text(nested, "type", "list");
        doc_set_int(nested, "element-id", ++*last_id);
        doc_set_bool(nested, "element-required", false);
        return set_iceberg_type(nested, "element", members[0].type, last_id, err);
    }
    doc_set_text(nested, "type", "map");
    doc_set_int(nested, "key-id", ++*last_id);
    doc_set_int(nested, "value-id", ++*last_id);
    doc_set_bool(nested, "value-required", false);
    TRY(set_iceberg_type(nested, "key", members[0].type, last_id, err));
    return set_iceberg_type(nested, "value", members[1].type, last_id, err);
}

status sql_columns_to_iceberg(const sql_column_vec *columns, json_t *fields, int64_t *last_id,
                              error *err) {
    VEC_EACH (column, columns) {
        json_t *field = doc_append_object(fields);
        doc_set_int(field, "id", ++*last_id);
        doc_set_text(field, "name", column->name);
        doc_set_bool(field, "required", false);
        doc_set_text(field, "doc", column->comment);
        TRY_IN(set_iceberg_type(field, "type", column->type, last_id, err), err, "%s",
               column->name);
    }
    return OK;
}

static void append_iceberg_as_hive(buffer *out, const json_t *type) {
    if (json_is_string(type)) {
        slice name = slice_text(json_string_value(type));
        const sql_scalar *scalar = find_scalar(slice_take(name, slice_find_byte(name, '[')));
        if (scalar)
            name = slice_text(scalar->hive);
        while (name.len)
            buffer_append(out, slice_cut(&name, ' '));
        return;
    }
    if (doc_get(type, "element")) {
        buffer_append_text(out, "array<");
        append_iceberg_as_hive(out, doc_get(type, "element"));
    } else if (doc_get(type, "key")) {
        buffer_append_text(out, "map<");
        append_iceberg_as_hive(out, doc_get(type, "key"));
        buffer_append_byte(out, ',');
        append_iceberg_as_hive(out, doc_get(type, "value"));
    } else {
        buffer_append_text(out, "struct<");
        size_t i;
        json_t *field;
        json_array_foreach (doc_get(type, "fields"), i, field) {
            buffer_append_text(out, i ? "," : "");
            append_hive_field_name(out, doc_text_or(field, "name", ""));
            append_iceberg_as_hive(out, doc_get(field, "type"));
        }
    }
    buffer_append_byte(out, '>');
}

json_t *iceberg_schema_to_glue(const json_t *schema) {
    json_t *columns = json_array();
    size_t i;
    json_t *field;
    json_array_foreach (doc_get(schema, "fields"), i, field) {
        SCOPED(buffer_release) buffer type = {0};
        append_iceberg_as_hive(&type, doc_get(field, "type"));
        json_t *column = doc_append_object(columns);
        doc_set_text(column, "Name", doc_text(field, "name"));
        doc_set_text(column, "Type", buffer_text(&type));
        doc_set_text(column, "Comment", doc_text(field, "doc"));
    }
    return columns;
}

bool iceberg_schema_has_capitals(const json_t *schema) {
    size_t i;
    json_t *field;
    json_array_foreach (doc_get(schema, "fields"), i, field) {
        if (strpbrk(doc_text_or(field, "name", ""), "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
            return true;
    }
    return false;
}
