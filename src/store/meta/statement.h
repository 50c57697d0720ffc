/* statement.h: SQL with its parameters. Values are always bound, never pasted into the text.
 *
 * SQL("… $1 … $2", a, b) takes up to 16 arguments and binds each by its C type: an integer, bool or
 * enum as BIGINT, a double, a C string as TEXT (null as NULL), a slice as BYTEA, or a meta_value.
 * The statement borrows them, and lasts until the end of the enclosing block.
 */
#pragma once
#include "base/slice.h"

typedef enum { META_NULL, META_INT, META_REAL, META_TEXT, META_BYTES } meta_type;

typedef struct {
    meta_type type;
    union {
        int64_t integer;
        double real;
        slice bytes;
    };
} meta_value;

typedef struct {
    const char *sql;
    const meta_value *parameters;
    size_t parameter_count;
} meta_statement;

static inline meta_value meta_null(void) {
    return (meta_value){.type = META_NULL};
}

static inline meta_value meta_int(int64_t value) {
    return (meta_value){.type = META_INT, .integer = value};
}

static inline meta_value meta_size(uint64_t value) {
    return meta_int((int64_t)value);
}

static inline meta_value meta_real(double value) {
    return (meta_value){.type = META_REAL, .real = value};
}

static inline meta_value meta_text(const char *text) {
    return text ? (meta_value){.type = META_TEXT, .bytes = slice_text(text)} : meta_null();
}

static inline meta_value meta_bytes(slice bytes) {
    return (meta_value){.type = META_BYTES, .bytes = bytes};
}

static inline meta_value meta_same(meta_value value) {
    return value;
}

// clang-format off
#define META_VALUE(x) _Generic((x), \
    char *: meta_text, const char *: meta_text, slice: meta_bytes, double: meta_real, \
    uint64_t: meta_size, meta_value: meta_same, default: meta_int)(x)

#define SQL(...) META_PICK(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, _)(__VA_ARGS__)
#define META_PICK(sql, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) META_SQL_##count
#define META_BOUND(sql, count, ...) ((meta_statement){sql, (const meta_value[]){META_LIST_##count(__VA_ARGS__)}, count})

#define META_SQL_0(sql) ((meta_statement){sql, NULL, 0})
#define META_SQL_1(sql, ...) META_BOUND(sql, 1, __VA_ARGS__)
#define META_SQL_2(sql, ...) META_BOUND(sql, 2, __VA_ARGS__)
#define META_SQL_3(sql, ...) META_BOUND(sql, 3, __VA_ARGS__)
#define META_SQL_4(sql, ...) META_BOUND(sql, 4, __VA_ARGS__)
#define META_SQL_5(sql, ...) META_BOUND(sql, 5, __VA_ARGS__)
#define META_SQL_6(sql, ...) META_BOUND(sql, 6, __VA_ARGS__)
#define META_SQL_7(sql, ...) META_BOUND(sql, 7, __VA_ARGS__)
#define META_SQL_8(sql, ...) META_BOUND(sql, 8, __VA_ARGS__)
#define META_SQL_9(sql, ...) META_BOUND(sql, 9, __VA_ARGS__)
#define META_SQL_10(sql, ...) META_BOUND(sql, 10, __VA_ARGS__)
#define META_SQL_11(sql, ...) META_BOUND(sql, 11, __VA_ARGS__)
#define META_SQL_12(sql, ...) META_BOUND(sql, 12, __VA_ARGS__)
#define META_SQL_13(sql, ...) META_BOUND(sql, 13, __VA_ARGS__)
#define META_SQL_14(sql, ...) META_BOUND(sql, 14, __VA_ARGS__)
#define META_SQL_15(sql, ...) META_BOUND(sql, 15, __VA_ARGS__)
#define META_SQL_16(sql, ...) META_BOUND(sql, 16, __VA_ARGS__)

#define META_LIST_1(x) META_VALUE(x)
#define META_LIST_2(x, ...) META_VALUE(x), META_LIST_1(__VA_ARGS__)
#define META_LIST_3(x, ...) META_VALUE(x), META_LIST_2(__VA_ARGS__)
#define META_LIST_4(x, ...) META_VALUE(x), META_LIST_3(__VA_ARGS__)
#define META_LIST_5(x, ...) META_VALUE(x), META_LIST_4(__VA_ARGS__)
#define META_LIST_6(x, ...) META_VALUE(x), META_LIST_5(__VA_ARGS__)
#define META_LIST_7(x, ...) META_VALUE(x), META_LIST_6(__VA_ARGS__)
#define META_LIST_8(x, ...) META_VALUE(x), META_LIST_7(__VA_ARGS__)
#define META_LIST_9(x, ...) META_VALUE(x), META_LIST_8(__VA_ARGS__)
#define META_LIST_10(x, ...) META_VALUE(x), META_LIST_9(__VA_ARGS__)
#define META_LIST_11(x, ...) META_VALUE(x), META_LIST_10(__VA_ARGS__)
#define META_LIST_12(x, ...) META_VALUE(x), META_LIST_11(__VA_ARGS__)
#define META_LIST_13(x, ...) META_VALUE(x), META_LIST_12(__VA_ARGS__)
#define META_LIST_14(x, ...) META_VALUE(x), META_LIST_13(__VA_ARGS__)
#define META_LIST_15(x, ...) META_VALUE(x), META_LIST_14(__VA_ARGS__)
#define META_LIST_16(x, ...) META_VALUE(x), META_LIST_15(__VA_ARGS__)
// clang-format on
