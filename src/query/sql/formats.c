#include "query/sql/formats.h"

#define OPENX_SERDE "org.openx.data.jsonserde.JsonSerDe"
#define MAPPING "mapping."

static bool option_is(const json_t *options, const char *key, const char *value) {
    return slice_equal_folded(slice_text(doc_text(options, key)), slice_text(value));
}

status file_format_of(const char *serde, const json_t *options, file_format *out, error *err) {
    if (text_index(TEXTS(PARQUET_SERDE, OPENX_SERDE, "org.apache.hive.hcatalog.data.JsonSerDe"),
                   serde) < 0)
        return fail(err, ST_UNSUPPORTED,
                    "an external table needs ROW FORMAT SERDE '" OPENX_SERDE
                    "' or STORED AS PARQUET");
    const char *const *known = TEXTS("ignore.malformed.json", "use.null.for.invalid.data",
                                     "case.insensitive", "serialization.format", "paths");
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)options, key, value) {
        bool is_default = text_equal(key, "dots.in.keys") && option_is(options, key, "false");
        if (text_index(known, key) < 0 && !text_starts_with(key, MAPPING) && !is_default)
            return fail(err, ST_UNSUPPORTED, "the SerDe property '%s' is not supported", key);
    }
    *out = (file_format){
        .is_parquet = text_equal(serde, PARQUET_SERDE),
        .ignores_malformed = option_is(options, "ignore.malformed.json", "true"),
        .nulls_invalid = option_is(options, "use.null.for.invalid.data", "true"),
        .is_case_sensitive = option_is(options, "case.insensitive", "false"),
        .options = options,
    };
    return OK;
}

static void append_value(buffer *out, const file_format *format, const char *json,
                         const sql_type *type);

static void append_member(buffer *out, const file_format *format, const char *object,
                          const sql_column *column) {
    SCOPED(buffer_release) buffer member = {0};
    buffer_format(&member, MAPPING "%s", column->name);
    const char *key = doc_text_or(format->options, buffer_text(&member), column->name);
    member.len = 0;
    buffer_format(&member, "calve_member%s(%s, ", format->is_case_sensitive ? "" : "_folded",
                  object);
    sql_append_string(&member, key);
    buffer_append_byte(&member, ')');
    append_value(out, format, buffer_text(&member), column->type);
}

static void append_struct(buffer *out, const file_format *format, const char *json,
                          const sql_type *type) {
    buffer_format(
        out, "list_transform([%s], lambda part: CASE WHEN json_type(part) = 'OBJECT' THEN {", json);
    VEC_EACH (member, &type->members) {
        buffer_append_text(out, member == type->members.items ? "" : ", ");
        sql_append_name(out, member->name);
        buffer_append_text(out, ": ");
        append_member(out, format, "part", member);
    }
    buffer_append_text(out, "} END)[1]");
}

static void append_value(buffer *out, const file_format *format, const char *json,
                         const sql_type *type) {
    const char *cast = format->nulls_invalid ? "TRY_CAST" : "CAST";
    if (type->kind == SQL_ROW) {
        append_struct(out, format, json, type);
    } else if (type->kind == SQL_ARRAY) {
        buffer_format(out, "list_transform(%s(%s AS JSON[]), lambda item: ", cast, json);
        append_value(out, format, "item", type->members.items[0].type);
        buffer_append_byte(out, ')');
    } else {
        buffer_format(out, "%s(%s%s AS ", cast, json, type->kind == SQL_MAP ? "" : " ->> '$'");
        sql_type_append_duckdb(out, type);
        buffer_append_byte(out, ')');
    }
}

static void append_files(buffer *out, const text_vec *files) {
    VEC_EACH (location, files) {
        buffer_append_text(out, location == files->items ? "[" : ", ");
        sql_append_string(out, *location);
    }
    buffer_append_text(out, "], hive_partitioning = false");
}

static const char *compression_of(const char *location) {
    if (text_ends_with(location, ".gz") || text_ends_with(location, ".gzip"))
        return "gzip";
    bool is_zstd = text_ends_with(location, ".zst") || text_ends_with(location, ".zstd");
    return is_zstd ? "zstd" : "uncompressed";
}

// DuckDB's own guess at the compression stops at a question mark in the key.
static void append_json_lines(buffer *out, const file_format *format, const text_vec *files) {
    const char *joint = " FROM (";
    for (const char *const *codec = TEXTS("uncompressed", "gzip", "zstd"); *codec; codec++) {
        SCOPED(vec_release) text_vec alike = {0};
        VEC_EACH (location, files) {
            if (text_equal(compression_of(*location), *codec))
                VEC_PUSH(&alike, *location);
        }
        if (alike.len == 0)
            continue;
        buffer_format(out, "%sFROM read_ndjson_objects(", joint);
        append_files(out, &alike);
        buffer_format(out, ", compression = '%s', ignore_errors = %s)", *codec,
                      format->ignores_malformed ? "true" : "false");
        joint = " UNION ALL ";
    }
    buffer_append_text(out, ") AS lines(line)");
}

typedef enum { FROM_NOTHING, FROM_COLUMNS, FROM_JSON } column_origin;

static void append_select_list(buffer *out, const file_format *format,
                               const sql_column_vec *columns, column_origin origin) {
    VEC_EACH (column, columns) {
        buffer_append_text(out, column == columns->items ? "SELECT " : ", ");
        if (origin == FROM_JSON) {
            append_member(out, format, "line", column);
        } else {
            buffer_append_text(out, origin == FROM_NOTHING ? "CAST(NULL" : "CAST(");
            if (origin == FROM_COLUMNS)
                sql_append_name(out, column->name);
            buffer_append_text(out, " AS ");
            sql_type_append_duckdb(out, column->type);
            buffer_append_byte(out, ')');
        }
        buffer_append_text(out, " AS ");
        sql_append_name(out, column->name);
    }
}

void file_format_append_query(buffer *out, const file_format *format, const sql_column_vec *columns,
                              const text_vec *files) {
    if (files->len == 0) {
        append_select_list(out, format, columns, FROM_NOTHING);
        buffer_append_text(out, " WHERE false");
    } else if (format->is_parquet) {
        // The empty first half supplies the columns that no file has.
        append_select_list(out, format, columns, FROM_COLUMNS);
        buffer_append_text(out, " FROM (");
        append_select_list(out, format, columns, FROM_NOTHING);
        buffer_append_text(out, " WHERE false UNION ALL BY NAME FROM read_parquet(");
        append_files(out, files);
        buffer_append_text(out, ", union_by_name = true))");
    } else {
        append_select_list(out, format, columns, FROM_JSON);
        append_json_lines(out, format, files);
    }
}
