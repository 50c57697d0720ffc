#include "store/meta/postgres/dialect.h"

#include "base/cursor.h"
#include "base/utf8.h"

#include <math.h>

// From the catalog pg_type, where they never change.
enum {
    OID_INFERRED = 0,
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_FLOAT8 = 701,
    OID_NUMERIC = 1700,
};

// ---- SQL ----

static bool is_in_word(uint8_t c) {
    return ascii_is_alnum(c) || c == '_' || c == '$';
}

// A word, a parameter, a quoted text or any other single byte.
static slice next_token(slice *sql) {
    size_t length = 1;
    if (sql->ptr[0] == '\'') {
        size_t end = slice_find_byte(slice_drop(*sql, 1), '\'');
        INVARIANT(end != SLICE_NONE);
        length = end + 2;
    } else if (is_in_word(sql->ptr[0])) {
        while (length < sql->len && is_in_word(sql->ptr[length]))
            length++;
    }
    slice token = slice_take(*sql, length);
    *sql = slice_drop(*sql, length);
    return token;
}

static bool is_text_parameter(meta_statement statement, slice token) {
    uint64_t number = 0;
    if (!slice_skip_prefix(&token, SLICE("$")) || !slice_to_u64(token, &number))
        return false;
    INVARIANT(number >= 1 && number <= statement.parameter_count);
    return statement.parameters[number - 1].type == META_TEXT;
}

const char *pg_translate(meta_statement statement, arena *mem) {
    bool defines_columns =
        text_starts_with(statement.sql, "CREATE ") || text_starts_with(statement.sql, "ALTER ");
    SCOPED(buffer_release) buffer out = {0};
    for (slice rest = slice_text(statement.sql); rest.len;) {
        slice token = next_token(&rest);
        if (defines_columns && slice_is(token, "TEXT"))
            buffer_append_text(&out, "TEXT COLLATE \"C\"");
        else if (is_text_parameter(statement, token))
            buffer_format(&out, "(%.*s COLLATE \"C\")", SLICE_ARG(token));
        else
            buffer_append(&out, token);
    }
    return arena_text(mem, buffer_view(&out));
}

text_vec pg_split_script(const char *script, arena *mem) {
    text_vec statements = {0};
    for (slice rest = slice_trim(slice_text(script)); rest.len; rest = slice_trim(rest)) {
        slice start = rest;
        bool has_ended = false;
        while (rest.len && !has_ended)
            has_ended = slice_is(next_token(&rest), ";");
        VEC_PUSH_IN(mem, &statements, arena_text(mem, slice_take(start, start.len - rest.len)));
    }
    return statements;
}

// ---- Parameters ----

static slice encode_number(const void *eight_bytes, arena *mem) {
    uint8_t swapped[8];
    store_be64(swapped, load_le64(eight_bytes));
    return arena_copy(mem, slice_of(swapped, sizeof swapped));
}

static slice encode_text(slice text, arena *mem) {
    if (utf8_is_valid(text))
        return text;
    buffer repaired = {0};
    utf8_append_repaired(&repaired, text);
    return arena_adopt(mem, &repaired);
}

static slice encode_value(const meta_value *value, arena *mem) {
    switch (value->type) {
    case META_INT:
        return encode_number(&value->integer, mem);
    case META_REAL:
        return encode_number(&value->real, mem);
    case META_TEXT:
        return encode_text(value->bytes, mem);
    case META_BYTES:
        return value->bytes;
    default:
        return (slice){0};
    }
}

pg_parameters pg_encode(meta_statement statement, arena *mem) {
    static const Oid oids[] = {
        [META_NULL] = OID_INFERRED, [META_INT] = OID_INT8,    [META_REAL] = OID_FLOAT8,
        [META_TEXT] = OID_TEXT,     [META_BYTES] = OID_BYTEA,
    };
    size_t count = statement.parameter_count;
    pg_parameters out = {
        .count = (int)count,
        .types = ARENA_ARRAY(mem, Oid, count),
        .values = ARENA_ARRAY(mem, const char *, count),
        .lengths = ARENA_ARRAY(mem, int, count),
        .formats = ARENA_ARRAY(mem, int, count),
    };
    for (size_t i = 0; i < count; i++) {
        const meta_value *value = &statement.parameters[i];
        slice bytes = encode_value(value, mem);
        out.types[i] = oids[value->type];
        // A null pointer means NULL, and an empty slice may have one.
        if (value->type != META_NULL)
            out.values[i] = bytes.len ? (const char *)bytes.ptr : "";
        out.lengths[i] = (int)bytes.len;
        out.formats[i] = 1;
    }
    return out;
}

// ---- Results ----

static uint16_t read_be16(cursor *c) {
    return __builtin_bswap16(cursor_le16(c));
}

// What SUM and AVG of integers give: digits to the base 10,000, the first of which has a weight.
static meta_value decode_numeric(cursor *c) {
    int digit_count = read_be16(c);
    int weight = (int16_t)read_be16(c);
    int sign = read_be16(c) ? -1 : 1;
    bool is_whole = read_be16(c) == 0;
    double real = 0;
    uint64_t whole = 0;
    for (int i = 0; i < MAX(digit_count, weight + 1) && !c->failed; i++) {
        uint16_t digit = i < digit_count ? read_be16(c) : 0;
        real += digit * pow(10000, weight - i);
        whole = (whole * 10000) + digit;
    }
    if (is_whole && real < 0x1p63)
        return meta_int(sign * (int64_t)whole);
    return meta_real(sign * real);
}

static meta_value decode_value(Oid type, slice bytes, arena *mem) {
    cursor c = cursor_over(bytes);
    switch (type) {
    case OID_BOOL:
        return meta_int(cursor_byte(&c));
    case OID_INT4:
        return meta_int((int32_t)cursor_be32(&c));
    case OID_INT8:
        return meta_int((int64_t)cursor_be64(&c));
    case OID_FLOAT8: {
        meta_value value = {.type = META_REAL};
        store_le64(&value.real, cursor_be64(&c));
        return value;
    }
    case OID_NUMERIC:
        return decode_numeric(&c);
    case OID_BYTEA:
        return meta_bytes(arena_copy(mem, bytes));
    default:
        return (meta_value){.type = META_TEXT, .bytes = arena_copy(mem, bytes)};
    }
}

static meta_row decode_row(const libpq *pq, const PGresult *result, int row, arena *mem) {
    int count = pq->nfields(result);
    meta_value *values = ARENA_ARRAY(mem, meta_value, (size_t)count);
    for (int i = 0; i < count; i++) {
        slice bytes = slice_of(pq->getvalue(result, row, i), (size_t)pq->getlength(result, row, i));
        bool is_null = pq->getisnull(result, row, i);
        values[i] = is_null ? meta_null() : decode_value(pq->ftype(result, i), bytes, mem);
    }
    return (meta_row){values, (size_t)count};
}

meta_rows pg_decode(const libpq *pq, const PGresult *result, arena *mem) {
    size_t count = (size_t)pq->ntuples(result);
    meta_rows rows = {ARENA_ARRAY(mem, meta_row, count), count};
    for (size_t i = 0; i < count; i++)
        rows.items[i] = decode_row(pq, result, (int)i, mem);
    return rows;
}

status_code pg_code_for(const char *sqlstate) {
    static const struct {
        const char *prefix;
        status_code code;
    } codes[] = {
        {"23505", ST_EXISTS},      {"23503", ST_IN_USE},  {"53100", ST_NO_SPACE}, {"54", ST_LIMIT},
        {"XX001", ST_CORRUPT},     {"XX002", ST_CORRUPT}, {"08", ST_UNAVAILABLE}, // The connection.
        {"25006", ST_UNAVAILABLE}, // The server has become a standby.
        {"25P03", ST_UNAVAILABLE}, // The transaction stood idle.
        {"40", ST_UNAVAILABLE},    // A deadlock.
        {"53", ST_UNAVAILABLE},    // Out of memory or connections.
        {"55P03", ST_UNAVAILABLE}, // A lock was not had in time.
        {"57", ST_UNAVAILABLE},    // A timeout, or the server is stopping.
    };
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (text_starts_with(sqlstate, codes[i].prefix))
            return codes[i].code;
    }
    return ST_IO;
}
