#include "query/sql/tokens.h"

#include "base/utf8.h"

typedef struct {
    arena *mem;
    VEC(token) tokens;
    const text_vec *parameters;
    size_t parameters_used;
} token_list;

typedef struct {
    token_list *list;
    slice rest;
    uint32_t line;
    uint32_t column;
    bool is_parameter;
} lexer;

static status malformed(const token *at, const char *cause, error *err) {
    return fail_as(err, ST_INVALID, "MalformedQuery", "line %u:%u: %s", at->line, at->column,
                   cause);
}

static uint8_t peek(const lexer *l, size_t ahead) {
    return ahead < l->rest.len ? l->rest.ptr[ahead] : 0;
}

static slice advance(lexer *l, size_t count) {
    slice taken = slice_take(l->rest, count);
    for (size_t i = 0; i < taken.len; i++) {
        l->line += taken.ptr[i] == '\n';
        l->column = taken.ptr[i] == '\n' ? 1 : l->column + 1;
    }
    l->rest = slice_drop(l->rest, count);
    return taken;
}

// Stops at a comment that never ends.
static void skip_blanks(lexer *l) {
    while (l->rest.len) {
        size_t length = 0;
        if (strchr(" \t\r\n\f", peek(l, 0))) {
            length = 1;
        } else if (slice_starts_with(l->rest, SLICE("--"))) {
            length = slice_find_byte(l->rest, '\n');
        } else if (slice_starts_with(l->rest, SLICE("/*"))) {
            size_t end = slice_find(slice_drop(l->rest, 2), SLICE("*/"));
            length = end == SLICE_NONE ? 0 : end + 4;
        }
        if (length == 0)
            return;
        advance(l, length);
    }
}

static bool is_word_byte(uint8_t c) {
    return ascii_is_alnum(c) || c == '_';
}

static size_t skip_digits(const lexer *l, size_t at) {
    while (ascii_is_digit(peek(l, at)))
        at++;
    return at;
}

static size_t number_length(const lexer *l) {
    size_t length = skip_digits(l, 0);
    uint8_t after_point = peek(l, length + 1);
    if (peek(l, length) == '.' && (ascii_is_digit(after_point) || !is_word_byte(after_point)))
        length = skip_digits(l, length + 1);
    size_t exponent = length + 1 + (peek(l, length + 1) == '-' || peek(l, length + 1) == '+');
    if (ascii_lower(peek(l, length)) == 'e' && ascii_is_digit(peek(l, exponent)))
        length = skip_digits(l, exponent);
    return length;
}

static size_t word_length(const lexer *l) {
    size_t length = 0;
    while (is_word_byte(peek(l, length)))
        length++;
    return length;
}

static size_t symbol_length(const lexer *l) {
    for (const char *const *pair = TEXTS("<=", ">=", "<>", "!=", "||", "->", "::"); *pair; pair++) {
        if (slice_starts_with(l->rest, slice_text(*pair)))
            return 2;
    }
    return strchr("()[],.;:+-*/%<>=?", peek(l, 0)) ? 1 : 0;
}

static status read_quoted(lexer *l, token *t, error *err) {
    uint8_t quote = advance(l, 1).ptr[0];
    SCOPED(buffer_release) buffer text = {0};
    for (;;) {
        size_t end = slice_find_byte(l->rest, quote);
        if (end == SLICE_NONE)
            return malformed(t, "this quote is never closed", err);
        buffer_append(&text, advance(l, end));
        advance(l, 1);
        if (peek(l, 0) != quote)
            break;
        buffer_append(&text, advance(l, 1));
    }
    t->kind = quote == '\'' ? TOKEN_STRING : TOKEN_QUOTED;
    t->text = arena_text(l->list->mem, buffer_view(&text));
    return OK;
}

static status read_token(lexer *l, token *t, error *err) {
    uint8_t first = peek(l, 0);
    if (strchr("'\"`", first))
        return read_quoted(l, t, err);
    if (slice_starts_with(l->rest, SLICE("/*")))
        return malformed(t, "this comment is never closed", err);
    size_t length;
    if (ascii_is_digit(first) || (first == '.' && ascii_is_digit(peek(l, 1)))) {
        t->kind = TOKEN_NUMBER;
        length = number_length(l);
    } else if (is_word_byte(first)) {
        t->kind = TOKEN_WORD;
        length = word_length(l);
    } else {
        t->kind = TOKEN_SYMBOL;
        length = symbol_length(l);
    }
    if (length == 0)
        return malformed(t, "this character may stand only inside quotes", err);
    t->text = arena_text(l->list->mem, advance(l, length));
    return OK;
}

static status read_text(token_list *list, slice text, bool is_parameter, error *err);

// The brackets keep a parameter from becoming part of the statement around it.
static status read_parameter(token_list *list, token mark, error *err) {
    if (!list->parameters || list->parameters_used == list->parameters->len)
        return malformed(&mark, "there is no execution parameter for this '?'", err);
    size_t first = list->tokens.len;
    mark.text = "(";
    VEC_PUSH_IN(list->mem, &list->tokens, mark);
    const char *text = list->parameters->items[list->parameters_used++];
    TRY_IN(read_text(list, slice_text(text), true, err), err, "parameter %zu",
           list->parameters_used);
    int depth = 0;
    for (size_t i = first + 1; i < list->tokens.len && depth >= 0; i++)
        depth += token_is(&list->tokens.items[i], "(") - token_is(&list->tokens.items[i], ")");
    if (depth != 0)
        return malformed(&mark, "the parameter for this '?' has unbalanced brackets", err);
    mark.text = ")";
    VEC_PUSH_IN(list->mem, &list->tokens, mark);
    return OK;
}

static status read_text(token_list *list, slice text, bool is_parameter, error *err) {
    if (!utf8_is_valid(text) || (text.len && slice_find_byte(text, 0) != SLICE_NONE))
        return malformed(&(token){.line = 1, .column = 1}, "SQL must be UTF-8 without NULs", err);
    lexer l = {list, text, .line = 1, .column = 1, .is_parameter = is_parameter};
    for (;;) {
        size_t before = l.rest.len;
        skip_blanks(&l);
        token t = {"", TOKEN_END, l.rest.len == before, l.line, l.column};
        if (l.rest.len)
            TRY(read_token(&l, &t, err));
        if (token_is(&t, "?") && l.is_parameter)
            return malformed(&t, "a parameter cannot have parameters", err);
        if (token_is(&t, "?"))
            TRY(read_parameter(list, t, err));
        else if (t.kind != TOKEN_END || !l.is_parameter)
            VEC_PUSH_IN(list->mem, &list->tokens, t);
        if (t.kind == TOKEN_END)
            return OK;
    }
}

static status pair_brackets(token *tokens, error *err) {
    token *open[SQL_MAX_NESTING];
    size_t depth = 0;
    for (token *t = tokens; t->kind != TOKEN_END; t++) {
        if (token_is(t, "(") || token_is(t, "[")) {
            if (depth == SQL_MAX_NESTING)
                return malformed(t, "brackets nest more than 100 deep", err);
            open[depth++] = t;
        } else if (token_is(t, ")") || token_is(t, "]")) {
            if (depth == 0 || token_is(open[depth - 1], "(") != token_is(t, ")"))
                return malformed(t, "this bracket closes nothing", err);
            depth--;
            open[depth]->span = (uint32_t)(t - open[depth]);
        }
    }
    return depth ? malformed(open[depth - 1], "this bracket is never closed", err) : OK;
}

status sql_tokenize(slice text, const text_vec *parameters, arena *mem, const token **out,
                    error *err) {
    token_list list = {.mem = mem, .parameters = parameters};
    VEC_PUSH_IN(mem, &list.tokens, (token){.text = ""});
    TRY(read_text(&list, text, false, err));
    if (parameters && list.parameters_used < parameters->len)
        return fail_as(err, ST_INVALID, "MalformedQuery",
                       "the query takes %zu parameters, but %zu were given", list.parameters_used,
                       parameters->len);
    *out = list.tokens.items + 1;
    return pair_brackets(list.tokens.items + 1, err);
}

static bool token_matches(const token *t, slice text) {
    return (t->kind == TOKEN_WORD || t->kind == TOKEN_SYMBOL) &&
           slice_equal_folded(slice_text(t->text), text);
}

bool token_is(const token *t, const char *word_or_symbol) {
    return token_matches(t, slice_text(word_or_symbol));
}

bool token_is_any(const token *t, const char *const *words) {
    while (*words && !token_is(t, *words))
        words++;
    return *words != NULL;
}

bool token_is_name(const token *t) {
    return t->kind == TOKEN_WORD || (t->kind == TOKEN_QUOTED && *t->text);
}

bool reader_accept(token_reader *r, const char *phrase) {
    const token *t = r->at;
    for (slice rest = slice_text(phrase); rest.len; t++) {
        if (!token_matches(t, slice_cut(&rest, ' ')))
            return false;
    }
    r->at = t;
    return true;
}

status reader_mismatch(const token_reader *r, const char *wanted, error *err) {
    const char *found = r->at->kind == TOKEN_END ? "the end of the query"
                                                 : arena_format(r->mem, "'%s'", r->at->text);
    return malformed(r->at, arena_format(r->mem, "expected %s, but found %s", wanted, found), err);
}

status reader_expect(token_reader *r, const char *phrase, error *err) {
    if (reader_accept(r, phrase))
        return OK;
    return reader_mismatch(r, arena_format(r->mem, "'%s'", phrase), err);
}

status reader_name(token_reader *r, const char **out, error *err) {
    *out = r->at->kind == TOKEN_WORD ? arena_lower(r->mem, slice_text(r->at->text)) : r->at->text;
    if (!token_is_name(r->at))
        return reader_mismatch(r, "a name", err);
    r->at++;
    return OK;
}

// Hive's grammar, which Athena's DDL follows, also puts strings in double quotes.
status reader_string(token_reader *r, const char **out, error *err) {
    *out = r->at->text;
    if (r->at->kind != TOKEN_STRING && r->at->kind != TOKEN_QUOTED)
        return reader_mismatch(r, "a string", err);
    r->at++;
    return OK;
}

status reader_count(token_reader *r, int64_t *out, error *err) {
    if (r->at->kind != TOKEN_NUMBER || !slice_to_i64(slice_text(r->at->text), out))
        return reader_mismatch(r, "a whole number", err);
    r->at++;
    return OK;
}

static bool is_control(uint8_t c) {
    return c < ' ' || c == 0x7f;
}

void sql_append_string(buffer *out, const char *text) {
    slice bytes = slice_text(text);
    bool has_escapes = false;
    for (size_t i = 0; i < bytes.len; i++)
        has_escapes |= is_control(bytes.ptr[i]);
    buffer_append_text(out, has_escapes ? " e'" : "'");
    for (size_t i = 0; i < bytes.len; i++) {
        uint8_t c = bytes.ptr[i];
        if (c == '\'')
            buffer_append_text(out, "''");
        else if (has_escapes && (is_control(c) || c == '\\'))
            buffer_format(out, "\\x%02x", c);
        else
            buffer_append_byte(out, c);
    }
    buffer_append_byte(out, '\'');
}

void sql_append_name(buffer *out, const char *name) {
    buffer_append_byte(out, '"');
    for (const uint8_t *c = (const uint8_t *)name; *c; c++) {
        if (*c == '"')
            buffer_append_byte(out, '"');
        buffer_append_byte(out, is_control(*c) ? ' ' : *c);
    }
    buffer_append_byte(out, '"');
}
