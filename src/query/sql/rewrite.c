// Queries and changes to rows, from Trino's SQL to DuckDB's. The two grammars mostly agree, so this
// walks the tokens, knowing which clause it is in, and changes only what differs.
#include "query/sql/macros.h"
#include "query/sql/parser.h"
#include "query/sql/time_patterns.h"

enum { MAX_SOURCES = 100 }; // The server holds the metadata of each while the query runs.

typedef struct {
    parser *p;
    token_reader *in;
    buffer sql;
    text_vec common_tables; // The names that WITH has made visible here.
    size_t unnamed_count;
} rewriter;

typedef enum { IN_OTHER, IN_WITH, IN_SELECT_LIST, IN_FROM } clause;

// What lies between one pair of brackets.
typedef struct {
    const token *end;
    const token *function; // The word before the opening bracket; may be null.
    clause clause;
    bool expects_table;
    bool is_recursive;
    const token *item; // Where the current item of the select list began.
} scope;

// Plain names to Athena, and keywords to DuckDB. In quotes they also cannot start its own clauses.
static const char *const reserved_by_duckdb[] = {
    "analyse",    "analyze",  "anti",      "asof",        "check",        "collate",
    "column",     "default",  "do",        "foreign",     "freeze",       "glob",
    "lambda",     "pivot",    "placing",   "primary",     "qualify",      "semi",
    "positional", "show",     "summarize", "references",  "unique",       "unpivot",
    "verbose",    "variadic", "returning", "pivot_wider", "pivot_longer", NULL};

static const char *const ends_from[] = {"where", "group", "having", "order",     "limit",  "offset",
                                        "fetch", "union", "except", "intersect", "window", NULL};

static const char *const follows_table[] = {"join",  "inner",       "left",    "right",
                                            "full",  "cross",       "natural", "on",
                                            "using", "tablesample", "set",     NULL};

static const char *const time_units[] = {"year", "month", "day", "hour", "minute", "second", NULL};

static status rewrite_scope(rewriter *w, scope s, error *err);

static void emit(rewriter *w, const char *text) {
    buffer_format(&w->sql, "%s ", text);
}

static void emit_name(rewriter *w, const char *name) {
    sql_append_name(&w->sql, name);
    buffer_append_byte(&w->sql, ' ');
}

static void use_macro(rewriter *w, const char *name) {
    VEC_EACH (used, &w->p->out->macros) {
        if (text_equal(*used, name))
            return;
    }
    VEC_PUSH_IN(w->in->mem, &w->p->out->macros, name);
}

static bool is_reserved_by_duckdb(const token *t) {
    return token_is_any(t, reserved_by_duckdb) || (token_is(t, "at") && !token_is(t + 1, "time"));
}

// Spaces part the tokens, so that no two can join into a comment or another kind of literal.
static void copy_token(rewriter *w) {
    const token *t = w->in->at++;
    if (t->kind == TOKEN_STRING) {
        sql_append_string(&w->sql, t->text);
        emit(w, "");
    } else if (t->kind == TOKEN_QUOTED || is_reserved_by_duckdb(t)) {
        emit_name(w, t->text);
    } else if (t->kind == TOKEN_NUMBER && strchr(t->text, '.') && !strpbrk(t->text, "eE")) {
        buffer_format(&w->sql, "%se0 ", t->text); // A double, where DuckDB would see a decimal.
    } else {
        emit(w, t->text);
    }
}

static status rewrite_group(rewriter *w, scope inner, error *err) {
    size_t visible = w->common_tables.len;
    inner.end = w->in->at + w->in->at->span;
    copy_token(w);
    TRY(rewrite_scope(w, inner, err));
    copy_token(w);
    w->common_tables.len = visible;
    return OK;
}

static bool is_common_table(const rewriter *w, const token *t) {
    if (!token_is_name(t) || token_is(t + 1, ".") || token_is(t + 1, "-"))
        return false;
    VEC_EACH (name, &w->common_tables) {
        if (slice_equal_folded(slice_text(*name), slice_text(t->text)))
            return true;
    }
    return false;
}

static bool is_same_source(const sql_source *a, const sql_source *b) {
    return text_equal(a->name.bucket, b->name.bucket) &&
           text_equal(a->name.database, b->name.database) &&
           text_equal(a->name.table, b->name.table) && text_equal(a->metadata, b->metadata);
}

static status read_source(rewriter *w, sql_source *out, error *err) {
    arena *mem = w->in->mem;
    *out = (sql_source){0};
    TRY(parse_table_name(w->p, &out->name, err));
    const char *dollar = strchr(out->name.table, '$');
    if (dollar && out->name.bucket) {
        out->metadata = arena_lower(mem, slice_text(dollar + 1));
        out->name.table = arena_text(mem, slice_of(out->name.table, dollar - out->name.table));
    }
    VEC_EACH (earlier, &w->p->out->sources) {
        if (is_same_source(earlier, out)) {
            *out = *earlier;
            return OK;
        }
    }
    if (w->p->out->sources.len == MAX_SOURCES)
        return fail(err, ST_INVALID, "a query can read at most %d different tables", MAX_SOURCES);
    if (out->metadata || !out->name.bucket)
        out->view = arena_format(mem, "calve_source_%zu", w->p->out->sources.len);
    VEC_PUSH_IN(mem, &w->p->out->sources, *out);
    return OK;
}

// Past one term of the expression after AS OF: a literal, a bracket, a call or a word.
static const token *skip_term(const token *t, const token *end) {
    bool is_interval = token_is(t, "interval");
    if (t < end && t->kind == TOKEN_WORD && (t[1].kind == TOKEN_STRING || t[1].span))
        t++;
    if (t < end)
        t += t->span + 1;
    return is_interval && t < end && token_is_any(t, time_units) ? t + 1 : t;
}

static const token *skip_sum(const token *t, const token *end) {
    t = skip_term(t, end);
    while (t < end && token_is_any(t, TEXTS("+", "-")))
        t = skip_term(t + 1, end);
    return t;
}

static bool starts_alias(const token *t, const scope *s) {
    return t < s->end && token_is_name(t) && !token_is_any(t, ends_from) &&
           !token_is_any(t, follows_table);
}

static status rewrite_alias(rewriter *w, const scope *s, const char *fallback, error *err) {
    const char *alias = fallback;
    bool is_given = reader_accept(w->in, "as") || starts_alias(w->in->at, s);
    if (is_given)
        TRY(reader_name(w->in, &alias, err));
    if (alias) {
        emit(w, "AS");
        emit_name(w, alias);
    }
    return is_given && token_is(w->in->at, "(") ? rewrite_group(w, (scope){0}, err) : OK;
}

// Athena puts the alias after the moment, and DuckDB before it.
static status rewrite_time_travel(rewriter *w, const scope *s, bool is_version, error *err) {
    const token *moment = w->in->at;
    const token *moment_end = skip_sum(moment, s->end);
    w->in->at = moment_end;
    TRY(rewrite_alias(w, s, NULL, err));
    const token *after = w->in->at;
    w->in->at = moment;
    emit(w, is_version ? "AT (VERSION => CAST(" : "AT (TIMESTAMP => CAST(CAST(");
    TRY(rewrite_scope(w, (scope){.end = moment_end}, err));
    emit(w, is_version ? "AS BIGINT))" : "AS TIMESTAMPTZ) AS TIMESTAMP))");
    w->in->at = after;
    return OK;
}

static status rewrite_table(rewriter *w, const scope *s, error *err) {
    const token *first = w->in->at;
    if (is_common_table(w, first) && !token_is(first + 1, "(")) {
        emit_name(w, w->in->at++->text);
        return OK;
    }
    sql_source source;
    TRY(read_source(w, &source, err));
    if (token_is(w->in->at, "("))
        return fail(err, ST_UNSUPPORTED, "line %u:%u: the only table function is UNNEST",
                    first->line, first->column);
    if (source.view) {
        emit(w, source.view);
        if (token_is(w->in->at, "for"))
            return fail(err, ST_UNSUPPORTED, "only an Iceberg table's rows can be read AS OF");
        const char *name = source.name.table;
        if (source.metadata)
            name = arena_format(w->in->mem, "%s$%s", name, source.metadata);
        return rewrite_alias(w, s, name, err);
    }
    sql_append_table(&w->sql, &source.name);
    emit(w, "");
    bool is_version = reader_accept(w->in, "for version as of");
    if (is_version || reader_accept(w->in, "for timestamp as of"))
        return rewrite_time_travel(w, s, is_version, err);
    return OK;
}

static status rewrite_relation(rewriter *w, scope *s, error *err) {
    const token *t = w->in->at;
    s->expects_table = false;
    if (token_is_any(t, TEXTS("unnest", "lateral")) && token_is(t + 1, "(")) {
        copy_token(w);
        if (token_is(t, "unnest"))
            return rewrite_group(w, (scope){0}, err);
    }
    if (token_is(w->in->at, "("))
        return rewrite_group(w, (scope){.clause = IN_FROM, .expects_table = true}, err);
    return rewrite_table(w, s, err);
}

// The bracket that holds the query, if NAME [(COLUMNS)] AS (QUERY) starts here; else null.
static const token *common_table_body(const token *t) {
    if (!token_is_name(t++))
        return NULL;
    if (token_is(t, "("))
        t += t->span + 1;
    return token_is(t, "as") && token_is(t + 1, "(") ? t + 1 : NULL;
}

static status rewrite_common_table(rewriter *w, const scope *s, error *err) {
    const token *name = w->in->at;
    const token *body = common_table_body(name);
    if (!body)
        return reader_mismatch(w->in, "NAME AS (QUERY)", err);
    emit_name(w, w->in->at++->text);
    if (s->is_recursive)
        VEC_PUSH_IN(w->in->mem, &w->common_tables, name->text);
    TRY(rewrite_scope(w, (scope){.end = body + body->span + 1}, err));
    VEC_PUSH_IN(w->in->mem, &w->common_tables, name->text);
    return OK;
}

static bool is_value_keyword(const token *t) {
    return token_is_any(t, TEXTS("end", "null", "true", "false", "current_date", "current_time",
                                 "current_timestamp", "localtime", "localtimestamp"));
}

static bool ends_operand(const token *t) {
    if (t->kind == TOKEN_SYMBOL)
        return token_is(t, ")") || token_is(t, "]");
    return !token_is_any(t, TEXTS("and", "or", "not", "like", "escape", "from", "over", "zone"));
}

// Whether an item of a select list is a star or a column, or has an alias.
static bool has_name(const token *first, const token *last) {
    if (token_is(last, "*"))
        return true;
    if (!token_is_name(last) || is_value_keyword(last))
        return false;
    const token *start = last;
    while (start - first >= 2 && token_is(start - 1, ".") && token_is_name(start - 2))
        start -= 2;
    if (start != last || start == first)
        return start == first;
    bool is_unit = last - first >= 2 && token_is(last - 2, "interval");
    return !is_unit && ends_operand(last - 1);
}

static void end_item(rewriter *w, scope *s) {
    const token *next = w->in->at;
    if (s->clause == IN_SELECT_LIST && s->item < next && !has_name(s->item, next - 1))
        buffer_format(&w->sql, "AS \"" UNNAMED_COLUMN "%zu\" ", w->unnamed_count++);
}

static void enter_clause(rewriter *w, scope *s, clause next) {
    end_item(w, s);
    copy_token(w);
    s->clause = next;
    s->expects_table = next == IN_FROM;
    if (next == IN_SELECT_LIST && token_is_any(w->in->at, TEXTS("distinct", "all")))
        copy_token(w);
    s->item = w->in->at;
}

static bool starts_from(const token *t, const scope *s) {
    bool is_comparison = token_is(t - 1, "distinct") && token_is_any(t - 2, TEXTS("is", "not"));
    if (!token_is(t, "from") || is_comparison)
        return false;
    bool is_argument = s->function && s->clause == IN_OTHER &&
                       token_is_any(s->function, TEXTS("extract", "substring", "trim"));
    return !is_argument || token_is(t - 1, "(");
}

static bool has_zone(const char *timestamp) {
    const char *time = strchr(timestamp, ':');
    return time && time[strspn(time, "0123456789:. ")];
}

// The first such word between a bracket and its partner, outside inner ones; else null.
static const token *find_in_group(const token *bracket, const char *word) {
    for (const token *t = bracket + 1; t < bracket + bracket->span; t += t->span + 1) {
        if (token_is(t, word))
            return t;
    }
    return NULL;
}

static status rewrite_cast(rewriter *w, error *err) {
    const token *bracket = w->in->at + 1;
    token_reader target = {.mem = w->in->mem, .at = find_in_group(bracket, "as")};
    if (!target.at)
        return reader_mismatch(w->in, "CAST(VALUE AS TYPE)", err);
    const token *value_end = target.at++;
    const sql_type *type;
    TRY(sql_type_read(&target, &type, err));
    TRY(reader_expect(&target, ")", err));

    copy_token(w);
    copy_token(w);
    const char *preparer = macro_before_cast(type, token_is(bracket - 1, "try_cast"));
    if (preparer) {
        use_macro(w, preparer);
        buffer_format(&w->sql, "%s(", preparer);
    }
    TRY(rewrite_scope(w, (scope){.end = value_end}, err));
    if (text_equal(preparer, MACRO_TEXT) && type->precision)
        buffer_format(&w->sql, ", %jd", (intmax_t)type->precision);
    emit(w, preparer ? ") AS" : "AS");
    sql_type_append_duckdb(&w->sql, type);
    emit(w, ")");
    w->in->at = target.at;
    return OK;
}

// DuckDB would keep all the digits that it is given, or round them to DECIMAL(18, 3).
static void rewrite_decimal(rewriter *w) {
    const char *digits = w->in->at[1].text;
    const char *point = strchr(digits, '.');
    size_t precision = strlen(digits) - (point != NULL) - (*digits == '-' || *digits == '+');
    w->in->at++;
    emit(w, "CAST(");
    copy_token(w);
    buffer_format(&w->sql, "AS DECIMAL(%zu, %zu)) ", precision, point ? strlen(point + 1) : 0);
}

static void rewrite_typed_literal(rewriter *w) {
    const token *t = w->in->at;
    if (token_is(t, "decimal")) {
        rewrite_decimal(w);
    } else if (token_is(t, "x")) {
        w->in->at++;
        emit(w, "unhex(");
        copy_token(w);
        emit(w, ")");
    } else if (token_is(t, "timestamp") && has_zone(t[1].text)) {
        w->in->at++;
        emit(w, "TIMESTAMPTZ");
    } else {
        copy_token(w);
    }
}

static status rewrite_time_arguments(rewriter *w, const token *function, error *err) {
    const token *pattern = w->in->at + w->in->at->span - 1;
    if (pattern->kind != TOKEN_STRING || !token_is(pattern - 1, ","))
        return fail(err, ST_UNSUPPORTED, "the pattern for %s must be a string literal",
                    function->text);
    SCOPED(buffer_release) buffer respelled = {0};
    TRY(time_pattern_respell(function, pattern->text, &respelled, err));
    copy_token(w);
    TRY(rewrite_scope(w, (scope){.end = pattern}, err));
    sql_append_string(&w->sql, buffer_text(&respelled));
    w->in->at++;
    copy_token(w);
    return OK;
}

static status rewrite_call(rewriter *w, error *err) {
    const token *function = w->in->at;
    if (token_is_any(function, TEXTS("cast", "try_cast")))
        return rewrite_cast(w, err);
    const char *macro = macro_for_function(function->text);
    bool has_keywords = token_is(function, "substring") && find_in_group(function + 1, "from");
    if (macro && !has_keywords) {
        use_macro(w, macro);
        emit(w, macro);
        w->in->at++;
    } else {
        copy_token(w);
    }
    if (takes_time_pattern(function))
        return rewrite_time_arguments(w, function, err);
    return rewrite_group(w, (scope){.function = function}, err);
}

// DuckDB lacks some of EXTRACT's fields, and numbers Sunday 0 where Athena has 7.
static bool is_renamed_field(const token *t, const scope *s) {
    return s->function == t - 2 && token_is(s->function, "extract") &&
           token_is_any(t,
                        TEXTS("dow", "day_of_week", "day_of_month", "day_of_year", "year_of_week"));
}

static status rewrite_term(rewriter *w, const scope *s, error *err) {
    const token *t = w->in->at;
    if (t->span)
        return rewrite_group(w, (scope){0}, err);
    if (token_is_any(t, TEXTS(";", "table", "describe", "into")))
        return reader_mismatch(w->in, "an expression or a clause of a query", err);
    if (token_is(t, "at") && token_is(t + 1, "time") && token_is(t + 2, "zone"))
        return fail(err, ST_UNSUPPORTED,
                    "AT TIME ZONE is not supported, for values keep no zone: for the time on a "
                    "zone's clocks, use timezone('ZONE', CAST(t AS timestamp with time zone))");
    if (is_renamed_field(t, s)) {
        emit(w, macro_for_function(w->in->at++->text));
        return OK;
    }
    if (t->kind == TOKEN_WORD && token_is(t + 1, "("))
        return rewrite_call(w, err);
    if (token_is(t, "/") || token_is(t, "%"))
        use_macro(w, MACRO_DIVISION);
    if (t->kind == TOKEN_WORD && t[1].kind == TOKEN_STRING)
        rewrite_typed_literal(w);
    else
        copy_token(w);
    return OK;
}

static status rewrite_with(rewriter *w, scope *s, error *err) {
    enter_clause(w, s, IN_WITH);
    s->is_recursive = token_is(w->in->at, "recursive");
    if (s->is_recursive)
        copy_token(w);
    return rewrite_common_table(w, s, err);
}

// Athena lets rows of one column go without brackets.
static status rewrite_values(rewriter *w, scope *s, error *err) {
    enter_clause(w, s, IN_OTHER);
    while (!token_is(w->in->at, "(") && !token_is(w->in->at, "values")) {
        const token *end = w->in->at;
        while (end < s->end && !token_is_any(end, TEXTS(",", "values")) &&
               !token_is_any(end, ends_from))
            end += end->span + 1;
        emit(w, "(");
        TRY(rewrite_scope(w, (scope){.end = end}, err));
        emit(w, ")");
        if (end >= s->end || !token_is(end, ","))
            break;
        copy_token(w);
    }
    return OK;
}

static status rewrite_step(rewriter *w, scope *s, error *err) {
    const token *t = w->in->at;
    bool is_comma = token_is(t, ",");
    bool is_merge_source = token_is(t, "using") && s->clause == IN_OTHER;
    bool awaits_query = s->expects_table || s->clause == IN_OTHER || s->clause == IN_WITH;
    bool is_label = token_is(t - 1, ".") || (token_is(t - 1, "as") && s->clause == IN_SELECT_LIST);
    if (is_label && token_is_name(t))
        emit_name(w, w->in->at++->text); // Even a keyword is only a name here.
    else if (token_is(t, "with") && (token_is(t + 1, "recursive") || common_table_body(t + 1)))
        return rewrite_with(w, s, err);
    else if (token_is(t, "select") || (is_comma && s->clause == IN_SELECT_LIST))
        enter_clause(w, s, IN_SELECT_LIST);
    else if (token_is(t, "values") && awaits_query)
        return rewrite_values(w, s, err);
    else if (s->expects_table)
        return rewrite_relation(w, s, err);
    else if (token_is_any(t, ends_from) && !token_is(t - 1, "within"))
        enter_clause(w, s, IN_OTHER);
    else if (token_is(t, "when") && token_is_any(t + 1, TEXTS("matched", "not")) &&
             s->clause == IN_FROM && w->p->out->verb == SQL_MERGE)
        enter_clause(w, s, IN_OTHER);
    else if (starts_from(t, s) || token_is(t, "join") || is_merge_source ||
             (is_comma && s->clause == IN_FROM))
        enter_clause(w, s, IN_FROM);
    else if (is_comma && s->clause == IN_WITH) {
        copy_token(w);
        return rewrite_common_table(w, s, err);
    } else if (s->clause == IN_WITH && !starts_query(t))
        return reader_mismatch(w->in, "SELECT", err);
    else
        return rewrite_term(w, s, err);
    return OK;
}

static status rewrite_scope(rewriter *w, scope s, error *err) {
    while (w->in->at < s.end)
        TRY(rewrite_step(w, &s, err));
    if (s.expects_table || w->in->at > s.end)
        return reader_mismatch(w->in, s.expects_table ? "a table" : "more of the query", err);
    end_item(w, &s);
    return OK;
}

static status rewrite_target(rewriter *w, error *err) {
    static const char *const openings[] = {[SQL_INSERT] = "insert into",
                                           [SQL_UPDATE] = "update",
                                           [SQL_DELETE] = "delete from",
                                           [SQL_MERGE] = "merge into"};
    const char *opening = openings[w->p->out->verb];
    TRY(reader_expect(w->in, opening, err));
    sql_source target;
    TRY(read_source(w, &target, err));
    if (target.view)
        return fail(err, ST_UNSUPPORTED, "only Iceberg tables in table buckets can be changed");
    w->p->out->target = target.name;
    emit(w, opening);
    sql_append_table(&w->sql, &target.name);
    emit(w, "");
    return OK;
}

status rewrite_query(parser *p, const token *end, error *err) {
    rewriter w = {.p = p, .in = &p->in};
    sql_verb verb = p->out->verb;
    status result = verb >= SQL_INSERT && verb <= SQL_MERGE ? rewrite_target(&w, err) : OK;
    if (succeeded(result))
        result = rewrite_scope(&w, (scope){.end = end}, err);
    p->out->sql = arena_text(p->in.mem, buffer_view(&w.sql));
    buffer_release(&w.sql);
    return result;
}
