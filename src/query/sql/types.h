/* types.h: SQL types, read in Hive's, Trino's or DuckDB's spelling, and written in any.
 *
 * Failure   As in tokens.h, or ST_UNSUPPORTED for a type that Iceberg lacks.
 * Memory    Types live in the reader's arena.
 */
#pragma once
#include "base/document.h"
#include "query/sql/tokens.h"

typedef enum { SQL_SCALAR, SQL_DECIMAL, SQL_ARRAY, SQL_MAP, SQL_ROW } sql_kind;

typedef struct {
    const char *athena; // As in ColumnInfo.
    const char *hive;
    const char *duckdb;
    const char *iceberg; // Null if it has no such type.
    int64_t precision;
    const char *formatter; // The macro that gives a value Athena's form; null for a plain cast.
    const char *const *other_spellings;
} sql_scalar;

typedef struct sql_type sql_type;

typedef struct {
    const char *name; // Null for an array's element and a map's key and value.
    const sql_type *type;
    const char *comment; // May be null.
} sql_column;

typedef VEC(sql_column) sql_column_vec;

struct sql_type {
    sql_kind kind;
    const sql_scalar *scalar;
    int64_t precision; // A decimal's, or the bound of a varchar; else 0.
    int64_t scale;
    sql_column_vec members;
};

MUST_USE status sql_type_read(token_reader *r, const sql_type **out, error *err);
MUST_USE status sql_type_parse(const char *text, arena *mem, const sql_type **out, error *err);
const sql_type *sql_type_varchar(arena *mem);

void sql_type_append_duckdb(buffer *out, const sql_type *type);
const char *sql_type_to_hive(arena *mem, const sql_type *type);

// {"name", "type", "precision", "scale"}, in Athena's terms. A new reference.
json_t *sql_column_describe(const sql_column *column);

// Adds the columns to the fields of an Iceberg struct, numbering them after *last_id.
MUST_USE status sql_columns_to_iceberg(const sql_column_vec *columns, json_t *fields,
                                       int64_t *last_id, error *err);
json_t *iceberg_schema_to_glue(const json_t *schema);   // A new array of Glue's Columns.
bool iceberg_schema_has_capitals(const json_t *schema); // AWS hides such tables from Athena.
