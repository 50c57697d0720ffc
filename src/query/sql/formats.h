/* formats.h: how the files of an external table are read, as DuckDB's SQL. */
#pragma once
#include "query/sql/types.h"

#define PARQUET_SERDE "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"

typedef struct {
    bool is_parquet; // Otherwise JSON, one object per line.
    bool ignores_malformed;
    bool nulls_invalid;
    bool is_case_sensitive;
    const json_t *options; // Borrowed.
} file_format;

// ST_UNSUPPORTED for a SerDe or an option that Calve does not deliver. Either may be null.
MUST_USE status file_format_of(const char *serde, const json_t *options, file_format *out,
                               error *err);

// A query that gives `columns` from the files at these locations, of which there may be none.
void file_format_append_query(buffer *out, const file_format *format, const sql_column_vec *columns,
                              const text_vec *files);
