/* dialect.h: meta.h's SQL and values, as PostgreSQL wants them and gives them back.
 *
 * Values travel in binary. Every text column and parameter is given the collation "C", so that text
 * sorts by bytes whatever the database's language.
 */
#pragma once
#include "base/vec.h"
#include "store/meta/meta.h"
#include "store/meta/postgres/libpq.h"

// The arrays that libpq takes.
typedef struct {
    int count;
    Oid *types;
    const char **values;
    int *lengths;
    int *formats;
} pg_parameters;

const char *pg_translate(meta_statement statement, arena *mem);
text_vec pg_split_script(const char *script, arena *mem);
pg_parameters pg_encode(meta_statement statement, arena *mem);
meta_rows pg_decode(const libpq *pq, const PGresult *result, arena *mem);
status_code pg_code_for(const char *sqlstate);
