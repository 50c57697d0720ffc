/* statement.h: one statement in Athena's SQL, taken apart. This is the translator's entry point.
 *
 * Queries and changes to rows become DuckDB's SQL. Everything else becomes a description of what
 * to ask of a catalog. Nothing here looks a name up or has any effect.
 *
 * Promise   `sql` is one statement on one line, with balanced brackets. It reads and writes only
 *           the tables in `sources`, and calls no table function but UNNEST.
 * Failure   ST_INVALID, of kind "MalformedQuery"; or ST_UNSUPPORTED.
 * Memory    The statement lives in `mem`.
 */
#pragma once
#include "query/sql/types.h"

#define S3_TABLES_CATALOG "s3tablescatalog"
#define UNNAMED_COLUMN "_col#" // Starts the name of a result column that the query left unnamed.

typedef enum {
    SQL_SELECT,
    SQL_INSERT,
    SQL_UPDATE,
    SQL_DELETE,
    SQL_MERGE,
    SQL_CREATE_TABLE_AS,
    SQL_CREATE_TABLE,
    SQL_CREATE_EXTERNAL_TABLE,
    SQL_DROP_TABLE,
    SQL_CREATE_DATABASE,
    SQL_DROP_DATABASE,
    SQL_ADD_COLUMNS,
    SQL_SET_PROPERTIES,
    SQL_UNSET_PROPERTIES,
    SQL_SHOW_DATABASES,
    SQL_SHOW_TABLES,
    SQL_SHOW_COLUMNS,
    SQL_SHOW_PROPERTIES,
    SQL_DESCRIBE,
} sql_verb;

typedef struct {
    const char *bucket; // A table bucket's name, or null for Glue's own catalog.
    const char *database;
    const char *table; // Null in the name of a database.
} sql_name;

typedef struct {
    sql_name name;
    const char *metadata; // "snapshots" for "t$snapshots"; else null.
    const char *view;     // Not null: `sql` reads it under this name, which the caller defines.
} sql_source;

typedef struct {
    const char *column;
    const char *transform; // In Iceberg's spelling: "bucket[16]".
} sql_partition;

typedef struct {
    sql_verb verb;
    sql_name target;
    bool is_conditional; // IF EXISTS, or IF NOT EXISTS.

    const char *sql;
    VEC(sql_source) sources; // In the order of the text, so a changed table is the first.
    text_vec macros;         // Those that `sql` calls: see macros.h.

    sql_column_vec columns;
    VEC(sql_partition) partitions;
    json_t *properties; // Strings. To unset, the values are empty.
    const char *comment;
    const char *location;
    const char *serde; // A Java class, as Glue stores it.
    json_t *serde_properties;
    const char *pattern; // What SHOW is to match; may be null.
    bool cascades;
    bool has_no_data;
} sql_statement;

// Any of these may be null.
typedef struct {
    const char *catalog;
    const char *database;
    const text_vec *parameters;
    bool strict_aws; // A table bucket's name alone does not name its catalog.
} sql_context;

MUST_USE status sql_translate(slice text, const sql_context *context, arena *mem,
                              sql_statement *out, error *err);

// The table bucket that a catalog's name stands for; null for Glue's own catalog.
MUST_USE status sql_catalog_bucket(const char *catalog, bool strict_aws, const char **bucket,
                                   error *err);

void sql_append_table(buffer *out, const sql_name *name); // As `sql` names an Iceberg table.

// Hive's patterns: "*" or ".*" is any text, "." any character, and "|" parts choices. Null matches.
bool sql_name_matches(const char *pattern, const char *name);
