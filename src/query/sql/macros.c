#include "query/sql/macros.h"

#define PREFIX "athena_"

typedef struct {
    const char *name;       // What the query calls.
    const char *definition; // Null for a function of DuckDB's own.
    const char *function;   // Athena's name, if it is not `name` without the prefix. May be empty.
} macro;

#define UNIT_COUNT(unit, n) "calve_interval_of(lower(" unit "), " n ")"
#define NULL_IF_ANY(function)                                                                      \
    "(a) AS a, (a, b) AS CASE WHEN a IS NOT NULL AND b IS NOT NULL THEN " function "(a, b) END,"   \
    " (a, b, c) AS CASE WHEN a IS NOT NULL AND b IS NOT NULL AND c IS NOT NULL THEN " function     \
    "(a, b, c) END, (a, b, c, d) AS CASE WHEN a IS NOT NULL AND b IS NOT NULL AND c IS NOT NULL"   \
    " AND d IS NOT NULL THEN " function "(a, b, c, d) END"

#define IS_FLOATING(x) "typeof(" x ") IN ('DOUBLE', 'FLOAT')"
#define STARTS_OUTSIDE "start = 0 OR start < -length(s)"
#define SUBSTRING                                                                                  \
    "(s, start) AS if(" STARTS_OUTSIDE ", left(s, 0), substr(s, start)),"                          \
    " (s, start, n) AS substr(s, start, if(" STARTS_OUTSIDE " OR n < 0, 0, n))"

// A macro copies an argument to each place that names it, but a list of one names it only once.
#define LET(name, value, body) "list_transform([" value "], lambda " name ": " body ")[1]"
#define AS_TEXT                                                                                    \
    "CASE WHEN typeof(x) IN ('JSON', 'TIMESTAMP', 'TIMESTAMP WITH TIME ZONE') THEN " LET(          \
        "calve_x", "x",                                                                            \
        "CASE typeof(calve_x) WHEN 'JSON' THEN calve_x::VARCHAR ->> '$'"                           \
        " WHEN 'TIMESTAMP' THEN calve_timestamp(calve_x::TIMESTAMP)"                               \
        " ELSE calve_instant(calve_x::TIMESTAMPTZ) END") " ELSE x::VARCHAR END"
#define AS_WHOLE(cast)                                                                             \
    "(x) AS CASE WHEN " IS_FLOATING("x") " THEN " cast "(round(" cast                              \
                                         "(x AS DOUBLE)) AS BIGINT) ELSE " cast                    \
                                         "(x AS BIGINT) END"

static const macro macros[] = {
    // Casts. DuckDB rounds halves to even, and keeps the quotes of a JSON string.
    {"calve_whole", AS_WHOLE("CAST"), ""},
    {"calve_try_whole", AS_WHOLE("TRY_CAST"), ""},
    {MACRO_TEXT, "(x) AS " AS_TEXT ", (x, n) AS left(" AS_TEXT ", n)", ""},

    // Dates and times.
    {PREFIX "date_add", "(unit, n, t) AS cast_to_type(t + " UNIT_COUNT("unit", "n") ", t)"},
    {PREFIX "date_diff", "(unit, a, b) AS date_sub(unit, a, b)"},
    {PREFIX "date_trunc", "(unit, t) AS cast_to_type(date_trunc(unit, t), t)"},
    {PREFIX "parse_datetime", "(s, f) AS strptime(s, f)::TIMESTAMPTZ"},
    {"strptime", .function = "date_parse"},
    {"strftime", .function = "date_format"},
    {"strftime", .function = "format_datetime"},
    {PREFIX "from_unixtime", "(seconds) AS to_timestamp(seconds)::TIMESTAMP"},
    {PREFIX "to_unixtime", "(t) AS epoch(t)"},
    {PREFIX "from_iso8601_timestamp", "(s) AS s::TIMESTAMPTZ"},
    {PREFIX "from_iso8601_date", "(s) AS s::DATE"},
    {PREFIX "to_iso8601",
     "(t) AS CASE typeof(t) WHEN 'DATE' THEN t::VARCHAR ELSE strftime(t, '%Y-%m-%dT%H:%M:%S.%g')"
     " || if(typeof(t) = 'TIMESTAMP WITH TIME ZONE', 'Z', '') END"},
    {PREFIX "millisecond", "(t) AS system.main.\"%\"(millisecond(t), 1000)"},
    {"isodow", .function = "day_of_week"},
    {"isodow", .function = "dow"},
    {"day", .function = "day_of_month"},
    {"dayofyear", .function = "day_of_year"},
    {"dayofyear", .function = "doy"},
    {"week", .function = "week_of_year"},
    {"isoyear", .function = "year_of_week"},
    {"last_day", .function = "last_day_of_month"},

    // JSON.
    {PREFIX "json_extract_scalar",
     "(j, path) AS CASE WHEN json_valid(j) THEN CASE WHEN json_type(j, "
     "path) NOT IN ('OBJECT', 'ARRAY') THEN j ->> path END END"},
    {PREFIX "json_extract", "(j, path) AS CASE WHEN json_valid(j) THEN json_extract(j, path) END"},
    {PREFIX "json_parse", "(s) AS json(s)"},
    {PREFIX "json_format", "(j) AS json(j)::VARCHAR"},
    {PREFIX "json_array_get", "(j, i) AS json_extract(j, '$[' || i || ']')"},
    {PREFIX "json_array_length",
     "(j) AS CASE WHEN json_type(j) = 'ARRAY' THEN json_array_length(j)::BIGINT END"},
    {PREFIX "json_array_contains", "(j, v) AS list_contains(j::JSON::JSON[], to_json(v))"},
    {PREFIX "json_size", "(j, path) AS (json_array_length(j, path)::BIGINT"
                         " + len(json_keys(j, path)))"},

    // Text.
    {"calve_concat", .function = "concat"},
    {PREFIX "regexp_replace",
     "(s, p) AS regexp_replace(s, p, '', 'g'),"
     " (s, p, r) AS regexp_replace(s, p, regexp_replace(r, '\\$(\\d)', '\\\\\\1', 'g'), 'g')"},
    {PREFIX "regexp_extract",
     "(s, p) AS CASE WHEN regexp_matches(s, p) THEN regexp_extract(s, p) END,"
     " (s, p, n) AS CASE WHEN regexp_matches(s, p) THEN regexp_extract(s, p, n) END"},
    {PREFIX "split_part", "(s, d, n) AS string_split(s, d)[n]"},
    {PREFIX "substr", SUBSTRING},
    {PREFIX "substring", SUBSTRING},
    {PREFIX "md5", "(b) AS unhex(md5(b))"},
    {PREFIX "sha1", "(b) AS unhex(sha1(b))"},
    {PREFIX "sha256", "(b) AS unhex(sha256(b))"},
    {"printf", .function = "format"},
    {"regexp_matches", .function = "regexp_like"},
    {"encode", .function = "to_utf8"},
    {"decode", .function = "from_utf8"},

    // Numbers, arrays and maps.
    {PREFIX "greatest", NULL_IF_ANY("greatest")},
    {PREFIX "least", NULL_IF_ANY("least")},
    {PREFIX "cardinality",
     "(x) AS json_array_length(to_json(x))::BIGINT + len(json_keys(to_json(x)))"},
    {PREFIX "element_at", "(x, key) AS x[key]"},
    {PREFIX "array_position", "(a, x) AS CASE WHEN a IS NOT NULL AND x IS NOT NULL THEN "
                              "coalesce(list_position(a, x), 0)::BIGINT END"},
    {PREFIX "array_distinct",
     "(a) AS " LET("calve_a", "a",
                   "list_filter(calve_a, lambda x, i: list_position(calve_a, x) = i)")},
    {PREFIX "repeat", "(x, n) AS list_resize([x], n, x)"},
    {PREFIX "array_join", "(a, d) AS array_to_string(a, d)"},
    {PREFIX "sequence", "(a, b) AS generate_series(a, b, if(a <= b, 1, -1)),"
                        " (a, b, step) AS generate_series(a, b, step)"},
    {PREFIX "nan", "() AS 'NaN'::DOUBLE"},
    {PREFIX "infinity", "() AS 'Infinity'::DOUBLE"},
    {"isnan", .function = "is_nan"},
    {"list_transform", .function = "transform"},
    {"approx_count_distinct", .function = "approx_distinct"},
    {"approx_quantile", .function = "approx_percentile"},
};

// DuckDB answers NULL where Athena fails or gives an infinity. An operator is a function, which a
// macro can hide.
#define ARE_EXACT "NOT " IS_FLOATING("a") " AND NOT " IS_FLOATING("b")
static const char division[] =
    "CREATE TEMP MACRO calve_divisor(a, b) AS"
    " CASE WHEN b = 0 AND " ARE_EXACT " THEN error('Division by zero') ELSE b END;\n"
    "CREATE TEMP MACRO \"//\"(a, b) AS coalesce(system.main.\"//\"(a, calve_divisor(a, b)),"
    " cast_to_type(system.main.\"/\"(a, b), system.main.\"//\"(a, b)));\n"
    "CREATE TEMP MACRO \"%\"(a, b) AS system.main.\"%\"(a, calve_divisor(a, b));\n";

static const char *const helpers[] = {
    // Java's notation, from DuckDB's shortest digits.
    "calve_digits(s) AS trim(replace(split_part(s, 'e', 1), '.', ''), '0')",
    "calve_exponent(s) AS CASE WHEN contains(s, 'e') THEN split_part(s, 'e', 2)::INTEGER"
    " WHEN s LIKE '0.%' THEN -4 ELSE strpos(s, '.') - 2 END",
    "calve_scientific(s) AS calve_digits(s)[1] || '.' ||"
    " coalesce(nullif(calve_digits(s)[2:], ''), '0') || 'E' || calve_exponent(s)",
    "calve_double(x) AS CASE WHEN x = 0 OR abs(x) >= 1e-3 AND abs(x) < 1e7 THEN x::VARCHAR"
    " WHEN isnan(x) THEN 'NaN' ELSE if(x < 0, '-', '') ||"
    " if(isinf(x), 'Infinity', calve_scientific(abs(x)::VARCHAR)) END",

    // Milliseconds, unless that would hide digits.
    "calve_timestamp(t) AS CASE WHEN t = date_trunc('millisecond', t)"
    " THEN strftime(t, '%Y-%m-%d %H:%M:%S.%g') ELSE strftime(t, '%Y-%m-%d %H:%M:%S.%f') END",
    "calve_instant(t) AS calve_timestamp(make_timestamp(epoch_us(t))) || ' UTC'",
    "calve_time(t) AS calve_timestamp(DATE '1970-01-01' + t)[12:]",
    "calve_interval(i) AS if(epoch(i) < 0, '-', '') || floor(divide(abs(epoch(i)), 86400))::BIGINT"
    " || strftime(epoch_ms(abs(epoch_ms(i))), ' %H:%M:%S.%g')",
    "calve_bytes(b) AS rtrim(regexp_replace(lower(hex(b)), '(..)', '\\1 ', 'g'))",

    "calve_moment(j) AS epoch_ms((j ->> 'timestamp-ms')::BIGINT)::TIMESTAMPTZ",
    "calve_pointer(key) AS '/' || replace(replace(key, '~', '~0'), '/', '~1')",
    "calve_member(j, key) AS json_extract(j, calve_pointer(key))",
    "calve_member_folded(j, key) AS coalesce(calve_member(j, key), calve_member(j,"
    " list_filter(json_keys(j), lambda k: lower(k) = lower(key))[1]))",

    "calve_interval_of(unit, n) AS CASE unit WHEN 'millisecond' THEN to_milliseconds(n)"
    " WHEN 'second' THEN to_seconds(n) WHEN 'minute' THEN to_minutes(n)"
    " WHEN 'hour' THEN to_hours(n) WHEN 'day' THEN to_days(n::INTEGER)"
    " WHEN 'week' THEN to_weeks(n::INTEGER) WHEN 'month' THEN to_months(n::INTEGER)"
    " WHEN 'quarter' THEN to_months(3 * n::INTEGER) WHEN 'year' THEN to_years(n::INTEGER)"
    " ELSE error(unit || ' is not a unit of time') END",
};

enum { CONCAT_MAX_ARGUMENTS = 32 };

const char *macro_for_function(const char *name) {
    for (const macro *m = macros; m < macros + COUNT_OF(macros); m++) {
        const char *function = m->function ?: m->name + strlen(PREFIX);
        if (slice_equal_folded(slice_text(name), slice_text(function)))
            return m->name;
    }
    return NULL;
}

const char *macro_before_cast(const sql_type *type, bool is_try) {
    const char *name = type->scalar ? type->scalar->athena : NULL;
    if (text_equal(name, "varchar"))
        return MACRO_TEXT;
    if (text_index(TEXTS("tinyint", "smallint", "integer", "bigint"), name) < 0)
        return NULL;
    return is_try ? "calve_try_whole" : "calve_whole";
}

// DuckDB's own skips NULLs, and a macro has no variable list of arguments.
static void append_concat(buffer *script) {
    buffer_append_text(script, "CREATE TEMP MACRO calve_concat(a0) AS a0");
    for (int count = 2; count <= CONCAT_MAX_ARGUMENTS; count++) {
        for (int i = 0; i < count; i++)
            buffer_format(script, "%sa%d", i ? ", " : ", (", i);
        for (int i = 0; i < count; i++)
            buffer_format(script, "%sa%d", i ? " || " : ") AS ", i);
    }
    buffer_append_text(script, ";\n");
}

void macros_append_helpers(buffer *script) {
    for (size_t i = 0; i < COUNT_OF(helpers); i++)
        buffer_format(script, "CREATE TEMP MACRO %s;\n", helpers[i]);
    append_concat(script);
}

void macros_append(buffer *script, const text_vec *names) {
    VEC_EACH (name, names) {
        if (text_equal(*name, MACRO_DIVISION))
            buffer_append_text(script, division);
        for (const macro *m = macros; m < macros + COUNT_OF(macros); m++) {
            if (m->definition && text_equal(m->name, *name))
                buffer_format(script, "CREATE TEMP MACRO %s%s;\n", m->name, m->definition);
        }
    }
}

static void append_or_null(buffer *out, const char *value, const sql_type *type) {
    buffer_append_text(out, "coalesce(");
    sql_append_formatted(out, value, type);
    buffer_append_text(out, ", 'null')");
}

static void append_row(buffer *out, const char *value, const sql_type *type) {
    buffer_format(out, "CASE WHEN %s IS NOT NULL THEN '{'", value);
    for (size_t i = 0; i < type->members.len; i++) {
        SCOPED(arena_release) arena mem = {0};
        const sql_column *member = &type->members.items[i];
        buffer_append_text(out, " || ");
        sql_append_string(out, arena_format(&mem, "%s%s=", i ? ", " : "", member->name));
        buffer_append_text(out, " || ");
        append_or_null(out, arena_format(&mem, "struct_extract_at(%s, %zu)", value, i + 1),
                       member->type);
    }
    buffer_append_text(out, " || '}' END");
}

void sql_append_formatted(buffer *out, const char *value, const sql_type *type) {
    const sql_column *members = type->members.items;
    if (type->kind == SQL_ROW) {
        append_row(out, value, type);
    } else if (type->kind == SQL_ARRAY) {
        buffer_format(out, "'[' || array_to_string(list_transform(%s, lambda item: ", value);
        append_or_null(out, "item", members[0].type);
        buffer_append_text(out, "), ', ') || ']'");
    } else if (type->kind == SQL_MAP) {
        buffer_format(
            out, "'{' || array_to_string(list_transform(map_entries(%s), lambda item: ", value);
        append_or_null(out, "item['key']", members[0].type);
        buffer_append_text(out, " || '=' || ");
        append_or_null(out, "item['value']", members[1].type);
        buffer_append_text(out, "), ', ') || '}'");
    } else if (type->scalar && type->scalar->formatter) {
        buffer_format(out, "%s(%s)", type->scalar->formatter, value);
    } else {
        buffer_format(out, "CAST(%s AS VARCHAR)", value);
    }
}
