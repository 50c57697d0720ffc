#include "query/sql/parser.h"

enum { MAX_NAME_PARTS = 3 };

status sql_catalog_bucket(const char *catalog, bool strict_aws, const char **bucket, error *err) {
    *bucket = NULL;
    slice name = slice_text(catalog);
    slice prefix = SLICE(S3_TABLES_CATALOG "/");
    if (name.len == 0 || slice_equal_folded(name, SLICE("awsdatacatalog")))
        return OK;
    if (slice_equal_folded(slice_take(name, prefix.len), prefix))
        *bucket = catalog + prefix.len;
    else if (!strict_aws)
        *bucket = catalog;
    if (!*bucket || !**bucket ||
        (*bucket)[strspn(*bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return fail_as(err, ST_INVALID, "MalformedQuery",
                       "'%s' is not a catalog: use AwsDataCatalog or \"" S3_TABLES_CATALOG
                       "/BUCKET\"",
                       catalog);
    return OK;
}

void sql_append_table(buffer *out, const sql_name *name) {
    buffer_format(out, "\"" S3_TABLES_CATALOG "/%s\".", name->bucket);
    sql_append_name(out, name->database);
    buffer_append_byte(out, '.');
    sql_append_name(out, name->table);
}

static bool continues_bare_name(const token *t) {
    return t->kind == TOKEN_WORD || t->kind == TOKEN_NUMBER || token_is(t, "-");
}

// A bare part may hold hyphens and start with a digit, as the names of buckets do.
static status read_name_part(token_reader *r, const char **out, error *err) {
    if (r->at->kind != TOKEN_WORD && r->at->kind != TOKEN_NUMBER)
        return reader_name(r, out, err);
    SCOPED(buffer_release) buffer part = {0};
    do {
        buffer_append_text(&part, r->at++->text);
    } while (r->at->is_glued && continues_bare_name(r->at));
    *out = arena_lower(r->mem, buffer_view(&part));
    return OK;
}

// Fills the last of `parts`, leaving the defaults in those before.
static status read_dotted(token_reader *r, const char **parts, size_t count, error *err) {
    const char *given[MAX_NAME_PARTS];
    size_t given_count = 0;
    do {
        TRY(read_name_part(r, &given[given_count++], err));
    } while (given_count < count && reader_accept(r, "."));
    memcpy(parts + count - given_count, given, given_count * sizeof *given);
    return OK;
}

static status resolve(const parser *p, const char *const parts[MAX_NAME_PARTS], sql_name *out,
                      error *err) {
    *out = (sql_name){.database = parts[1] ?: "default", .table = parts[2]};
    TRY(sql_catalog_bucket(parts[0], p->context->strict_aws, &out->bucket, err));
    if (!out->bucket) {
        out->database = arena_lower(p->in.mem, slice_text(out->database));
        out->table = out->table ? arena_lower(p->in.mem, slice_text(out->table)) : NULL;
    }
    return OK;
}

status parse_table_name(parser *p, sql_name *out, error *err) {
    const char *parts[MAX_NAME_PARTS] = {p->context->catalog, p->context->database};
    TRY(read_dotted(&p->in, parts, 3, err));
    return resolve(p, parts, out, err);
}

status parse_database_name(parser *p, sql_name *out, error *err) {
    const char *parts[MAX_NAME_PARTS] = {p->context->catalog};
    TRY(read_dotted(&p->in, parts, 2, err));
    return resolve(p, parts, out, err);
}

status parse_default_database(const parser *p, sql_name *out, error *err) {
    const char *parts[MAX_NAME_PARTS] = {p->context->catalog, p->context->database};
    return resolve(p, parts, out, err);
}

const token *statement_end(const token *from) {
    while (from->kind != TOKEN_END && !token_is(from, ";"))
        from += from->span + 1;
    return from;
}

bool starts_query(const token *t) {
    while (token_is(t, "("))
        t++;
    return token_is_any(t, TEXTS("select", "with", "values"));
}

static bool accept_scope(token_reader *r) {
    return reader_accept(r, "in") || reader_accept(r, "from");
}

static status parse_pattern(parser *p, error *err) {
    if (!reader_accept(&p->in, "like") && p->in.at->kind != TOKEN_STRING)
        return OK;
    return reader_string(&p->in, &p->out->pattern, err);
}

static status parse_show_databases(parser *p, error *err) {
    p->out->verb = SQL_SHOW_DATABASES;
    const char *parts[MAX_NAME_PARTS] = {p->context->catalog};
    if (accept_scope(&p->in))
        TRY(read_dotted(&p->in, parts, 1, err));
    TRY(resolve(p, parts, &p->out->target, err));
    return parse_pattern(p, err);
}

static status parse_show_columns(parser *p, error *err) {
    p->out->verb = SQL_SHOW_COLUMNS;
    if (!accept_scope(&p->in))
        return reader_mismatch(&p->in, "IN or FROM", err);
    TRY(parse_table_name(p, &p->out->target, err));
    const char *table = p->out->target.table;
    if (accept_scope(&p->in))
        TRY(parse_database_name(p, &p->out->target, err));
    p->out->target.table = table;
    return OK;
}

static status parse_show(parser *p, error *err) {
    token_reader *r = &p->in;
    if (reader_accept(r, "databases") || reader_accept(r, "schemas"))
        return parse_show_databases(p, err);
    if (reader_accept(r, "columns"))
        return parse_show_columns(p, err);
    if (reader_accept(r, "tables")) {
        p->out->verb = SQL_SHOW_TABLES;
        TRY(accept_scope(r) ? parse_database_name(p, &p->out->target, err)
                            : parse_default_database(p, &p->out->target, err));
        return parse_pattern(p, err);
    }
    if (!reader_accept(r, "tblproperties"))
        return reader_mismatch(r, "DATABASES, TABLES, COLUMNS or TBLPROPERTIES", err);
    p->out->verb = SQL_SHOW_PROPERTIES;
    TRY(parse_table_name(p, &p->out->target, err));
    if (!reader_accept(r, "("))
        return OK;
    TRY(reader_string(r, &p->out->pattern, err));
    return reader_expect(r, ")", err);
}

static status parse_statement(parser *p, error *err) {
    static const char *const changes[] = {[SQL_INSERT] = "insert",
                                          [SQL_UPDATE] = "update",
                                          [SQL_DELETE] = "delete",
                                          [SQL_MERGE] = "merge"};
    token_reader *r = &p->in;
    for (sql_verb verb = SQL_INSERT; verb <= SQL_MERGE; verb++) {
        if (token_is(r->at, changes[verb]))
            p->out->verb = verb;
    }
    if (p->out->verb != SQL_SELECT || starts_query(r->at))
        return rewrite_query(p, statement_end(r->at), err);
    if (token_is_any(r->at, TEXTS("create", "drop", "alter")))
        return parse_definition(p, err);
    if (reader_accept(r, "show"))
        return parse_show(p, err);
    if (reader_accept(r, "describe") || reader_accept(r, "desc")) {
        p->out->verb = SQL_DESCRIBE;
        return parse_table_name(p, &p->out->target, err);
    }
    if (token_is_any(r->at, TEXTS("optimize", "vacuum")))
        return fail(err, ST_UNSUPPORTED,
                    "%s is not supported: tables are maintained by themselves, or at once by "
                    "`calve maintain`",
                    r->at->text);
    return reader_mismatch(
        r, "SELECT, INSERT, UPDATE, DELETE, MERGE, CREATE, DROP, ALTER, SHOW or DESCRIBE", err);
}

status sql_translate(slice text, const sql_context *context, arena *mem, sql_statement *out,
                     error *err) {
    *out = (sql_statement){
        .properties = doc_keep(mem, json_object()),
        .serde_properties = doc_keep(mem, json_object()),
    };
    parser p = {{.mem = mem}, context, out};
    TRY(sql_tokenize(text, context->parameters, mem, &p.in.at, err));
    TRY(parse_statement(&p, err));
    reader_accept(&p.in, ";");
    if (p.in.at->kind != TOKEN_END)
        return reader_mismatch(&p.in, "the end of the one statement", err);
    return OK;
}

static bool matches_choice(slice pattern, const char *name) {
    slice after_star = {0};
    const char *star_reach = NULL; // How much of the name the last star has taken.
    while (*name || pattern.len) {
        if (slice_skip_prefix(&pattern, SLICE(".*")) || slice_skip_prefix(&pattern, SLICE("*"))) {
            after_star = pattern;
            star_reach = name;
        } else if (*name && pattern.len &&
                   (*pattern.ptr == '.' || ascii_lower(*pattern.ptr) == ascii_lower(*name))) {
            pattern = slice_drop(pattern, 1);
            name++;
        } else if (star_reach && *star_reach) {
            pattern = after_star;
            name = ++star_reach;
        } else {
            return false;
        }
    }
    return true;
}

bool sql_name_matches(const char *pattern, const char *name) {
    for (slice rest = slice_text(pattern); rest.len;) {
        if (matches_choice(slice_cut(&rest, '|'), name))
            return true;
    }
    return !pattern || !*pattern;
}
