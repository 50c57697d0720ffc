/* parser.h: what the halves of the translator share. Failures are as in statement.h. */
#pragma once
#include "query/sql/statement.h"

typedef struct {
    token_reader in;
    const sql_context *context;
    sql_statement *out;
} parser;

MUST_USE status parse_table_name(parser *p, sql_name *out, error *err);
MUST_USE status parse_database_name(parser *p, sql_name *out, error *err);
MUST_USE status parse_default_database(const parser *p, sql_name *out, error *err);

// Each starts at the statement's first word.
MUST_USE status parse_definition(parser *p, error *err);                // CREATE, DROP, ALTER.
MUST_USE status rewrite_query(parser *p, const token *end, error *err); // Sets `sql`.

const token *statement_end(const token *from); // The first ";", or the end of the text.
bool starts_query(const token *t);
