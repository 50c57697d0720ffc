// CREATE, DROP and ALTER, in the Hive grammar that Athena uses for them.
#include "query/sql/formats.h"
#include "query/sql/parser.h"

#include <inttypes.h>

static status parse_columns(parser *p, error *err) {
    token_reader *r = &p->in;
    TRY(reader_expect(r, "(", err));
    do {
        sql_column column = {0};
        TRY(reader_name(r, &column.name, err));
        column.name = arena_lower(r->mem, slice_text(column.name));
        TRY(sql_type_read(r, &column.type, err));
        if (reader_accept(r, "comment"))
            TRY(reader_string(r, &column.comment, err));
        VEC_PUSH_IN(r->mem, &p->out->columns, column);
    } while (reader_accept(r, ","));
    return reader_expect(r, ")", err);
}

static status parse_properties(token_reader *r, bool has_values, json_t *into, error *err) {
    TRY(reader_expect(r, "(", err));
    do {
        const char *key;
        const char *value = "";
        TRY(reader_string(r, &key, err));
        if (has_values) {
            TRY(reader_expect(r, "=", err));
            TRY(reader_string(r, &value, err));
        }
        doc_set_text(into, key, value);
    } while (reader_accept(r, ","));
    return reader_expect(r, ")", err);
}

// Hive writes bucket(16, id), and Trino bucket(id, 16).
static status parse_transform_arguments(token_reader *r, sql_partition *out, error *err) {
    if (text_index(TEXTS("bucket", "truncate"), out->transform) < 0)
        return reader_name(r, &out->column, err);
    int64_t width = 0;
    bool is_width_first = r->at->kind == TOKEN_NUMBER;
    TRY(is_width_first ? reader_count(r, &width, err) : reader_name(r, &out->column, err));
    TRY(reader_expect(r, ",", err));
    TRY(is_width_first ? reader_name(r, &out->column, err) : reader_count(r, &width, err));
    out->transform = arena_format(r->mem, "%s[%" PRId64 "]", out->transform, width);
    return OK;
}

static status parse_partition(token_reader *r, sql_statement *statement, error *err) {
    sql_partition partition = {.transform = "identity"};
    if (token_is_any(r->at, TEXTS("year", "month", "day", "hour", "bucket", "truncate")) &&
        token_is(r->at + 1, "(")) {
        TRY(reader_name(r, &partition.transform, err));
        r->at++;
        TRY(parse_transform_arguments(r, &partition, err));
        TRY(reader_expect(r, ")", err));
    } else {
        TRY(reader_name(r, &partition.column, err));
    }
    VEC_PUSH_IN(r->mem, &statement->partitions, partition);
    return OK;
}

static status parse_partitioned_by(parser *p, error *err) {
    if (p->out->verb == SQL_CREATE_EXTERNAL_TABLE)
        return fail(err, ST_UNSUPPORTED,
                    "an external table cannot have partitions: leave PARTITIONED BY out, and it "
                    "reads every folder under its LOCATION");
    TRY(reader_expect(&p->in, "(", err));
    do {
        TRY(parse_partition(&p->in, p->out, err));
    } while (reader_accept(&p->in, ","));
    return reader_expect(&p->in, ")", err);
}

static status parse_stored_as(parser *p, error *err) {
    token_reader *r = &p->in;
    const char *implied_by_the_serde;
    if (reader_accept(r, "parquet")) {
        p->out->serde = PARQUET_SERDE;
    } else if (reader_accept(r, "inputformat")) {
        TRY(reader_string(r, &implied_by_the_serde, err));
        TRY(reader_expect(r, "outputformat", err));
        TRY(reader_string(r, &implied_by_the_serde, err));
    } else if (!reader_accept(r, "textfile")) {
        return reader_mismatch(r, "PARQUET, TEXTFILE or INPUTFORMAT", err);
    }
    return OK;
}

static status parse_table_clauses(parser *p, error *err) {
    token_reader *r = &p->in;
    sql_statement *out = p->out;
    if (reader_accept(r, "comment"))
        TRY(reader_string(r, &out->comment, err));
    if (reader_accept(r, "partitioned by"))
        TRY(parse_partitioned_by(p, err));
    if (reader_accept(r, "row format delimited"))
        return fail(err, ST_UNSUPPORTED, "external tables read JSON and Parquet, not plain text");
    if (reader_accept(r, "row format serde"))
        TRY(reader_string(r, &out->serde, err));
    if (reader_accept(r, "with serdeproperties"))
        TRY(parse_properties(r, true, out->serde_properties, err));
    if (reader_accept(r, "stored as"))
        TRY(parse_stored_as(p, err));
    if (reader_accept(r, "location"))
        TRY(reader_string(r, &out->location, err));
    if (reader_accept(r, "tblproperties"))
        TRY(parse_properties(r, true, out->properties, err));
    return OK;
}

static status parse_partitioning(parser *p, error *err) {
    TRY(reader_expect(&p->in, "array [", err));
    do {
        const char *text;
        token_reader inner = {.mem = p->in.mem};
        TRY(reader_string(&p->in, &text, err));
        TRY(sql_tokenize(slice_text(text), NULL, inner.mem, &inner.at, err));
        TRY(parse_partition(&inner, p->out, err));
        if (inner.at->kind != TOKEN_END)
            return reader_mismatch(&inner, "one partition field in each string", err);
    } while (reader_accept(&p->in, ","));
    return reader_expect(&p->in, "]", err);
}

static status parse_ctas_option(parser *p, error *err) {
    token_reader *r = &p->in;
    const char *key;
    TRY(reader_name(r, &key, err));
    TRY(reader_expect(r, "=", err));
    if (text_equal(key, "partitioning"))
        return parse_partitioning(p, err);
    if (r->at->kind == TOKEN_END || r->at->kind == TOKEN_SYMBOL)
        return reader_mismatch(r, "a value", err);
    doc_set_text(p->out->properties, key, r->at++->text);
    return OK;
}

static status parse_create_table_as(parser *p, error *err) {
    token_reader *r = &p->in;
    p->out->verb = SQL_CREATE_TABLE_AS;
    if (reader_accept(r, "with (")) {
        do {
            TRY(parse_ctas_option(p, err));
        } while (reader_accept(r, ","));
        TRY(reader_expect(r, ")", err));
    }
    TRY(reader_expect(r, "as", err));
    if (!starts_query(r->at))
        return reader_mismatch(r, "a query", err);
    const token *end = statement_end(r->at);
    token_reader last_three = {.at = end - 3}; // "CREATE TABLE t AS" came before.
    token_reader last_two = {.at = end - 2};
    p->out->has_no_data = reader_accept(&last_three, "with no data");
    size_t suffix = p->out->has_no_data ? 3 : reader_accept(&last_two, "with data") ? 2 : 0;
    TRY(rewrite_query(p, end - suffix, err));
    r->at = end;
    return OK;
}

static status parse_create_table(parser *p, sql_verb verb, error *err) {
    sql_statement *out = p->out;
    out->verb = verb;
    out->is_conditional = reader_accept(&p->in, "if not exists");
    TRY(parse_table_name(p, &out->target, err));
    if (verb == SQL_CREATE_TABLE && !out->target.bucket)
        return fail(err, ST_UNSUPPORTED,
                    "Iceberg tables live in table buckets: name the catalog \"" S3_TABLES_CATALOG
                    "/BUCKET\", or use CREATE EXTERNAL TABLE for files");
    if (verb == SQL_CREATE_EXTERNAL_TABLE && out->target.bucket)
        return fail(err, ST_UNSUPPORTED, "external tables live in the catalog AwsDataCatalog");
    if (verb == SQL_CREATE_TABLE && !token_is(p->in.at, "("))
        return parse_create_table_as(p, err);
    TRY(parse_columns(p, err));
    TRY(parse_table_clauses(p, err));
    if (verb == SQL_CREATE_TABLE && (out->location || out->serde))
        return fail(err, ST_UNSUPPORTED, "a table in a table bucket takes no LOCATION or format");
    if (verb == SQL_CREATE_TABLE)
        return OK;
    if (!out->location)
        return reader_mismatch(&p->in, "LOCATION", err);
    file_format format;
    return file_format_of(out->serde, out->serde_properties, &format, err);
}

static status parse_create_database(parser *p, error *err) {
    token_reader *r = &p->in;
    p->out->verb = SQL_CREATE_DATABASE;
    p->out->is_conditional = reader_accept(r, "if not exists");
    TRY(parse_database_name(p, &p->out->target, err));
    if (reader_accept(r, "comment"))
        TRY(reader_string(r, &p->out->comment, err));
    if (!p->out->target.bucket && reader_accept(r, "location"))
        TRY(reader_string(r, &p->out->location, err));
    if (reader_accept(r, "with dbproperties"))
        TRY(parse_properties(r, true, p->out->properties, err));
    return OK;
}

static status parse_drop_database(parser *p, error *err) {
    p->out->verb = SQL_DROP_DATABASE;
    p->out->is_conditional = reader_accept(&p->in, "if exists");
    TRY(parse_database_name(p, &p->out->target, err));
    if (!reader_accept(&p->in, "restrict"))
        p->out->cascades = reader_accept(&p->in, "cascade");
    return OK;
}

static status parse_alter_table(parser *p, error *err) {
    token_reader *r = &p->in;
    TRY(parse_table_name(p, &p->out->target, err));
    if (reader_accept(r, "add columns")) {
        p->out->verb = SQL_ADD_COLUMNS;
        return parse_columns(p, err);
    }
    if (reader_accept(r, "set tblproperties"))
        p->out->verb = SQL_SET_PROPERTIES;
    else if (reader_accept(r, "unset tblproperties"))
        p->out->verb = SQL_UNSET_PROPERTIES;
    else
        return reader_mismatch(r, "ADD COLUMNS, SET TBLPROPERTIES or UNSET TBLPROPERTIES", err);
    return parse_properties(r, p->out->verb == SQL_SET_PROPERTIES, p->out->properties, err);
}

status parse_definition(parser *p, error *err) {
    token_reader *r = &p->in;
    if (reader_accept(r, "create table"))
        return parse_create_table(p, SQL_CREATE_TABLE, err);
    if (reader_accept(r, "create external table"))
        return parse_create_table(p, SQL_CREATE_EXTERNAL_TABLE, err);
    if (reader_accept(r, "create database") || reader_accept(r, "create schema"))
        return parse_create_database(p, err);
    if (reader_accept(r, "drop database") || reader_accept(r, "drop schema"))
        return parse_drop_database(p, err);
    if (reader_accept(r, "alter table"))
        return parse_alter_table(p, err);
    if (reader_accept(r, "drop table")) {
        p->out->verb = SQL_DROP_TABLE;
        p->out->is_conditional = reader_accept(r, "if exists");
        return parse_table_name(p, &p->out->target, err);
    }
    bool is_alter = token_is(r->at++, "alter");
    return reader_mismatch(r, is_alter ? "TABLE" : "TABLE or DATABASE", err);
}
