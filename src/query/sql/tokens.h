/* tokens.h: SQL text as tokens, a reader over them, and the way back to text.
 *
 * Promise   Brackets are balanced. What the append functions write is one line, and DuckDB reads it
 *           as exactly one token, whatever the text.
 * Failure   ST_INVALID, of kind "MalformedQuery", with the line and column.
 * Memory    Tokens live in `mem`.
 */
#pragma once
#include "base/vec.h"

enum { SQL_MAX_NESTING = 100 };

typedef enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED, // A name in double quotes or backticks.
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_SYMBOL,
} token_kind;

typedef struct {
    const char *text; // Without quotes or escapes.
    token_kind kind;
    bool is_glued; // Nothing stands between it and the token before.
    uint32_t line;
    uint32_t column;
    uint32_t span; // For an opening bracket, how many tokens later its partner comes; otherwise 0.
} token;

// A TOKEN_END stands before the first token and after the last, so each has two neighbours. Each
// "?" gives way to the tokens of the next of `parameters`, which may be null.
MUST_USE status sql_tokenize(slice text, const text_vec *parameters, arena *mem, const token **out,
                             error *err);

bool token_is(const token *t, const char *word_or_symbol); // In any case.
bool token_is_any(const token *t, const char *const *words);
bool token_is_name(const token *t);

typedef struct {
    const token *at;
    arena *mem;
} token_reader;

// Takes all the words and symbols of a phrase, such as "if not exists", or none of them.
bool reader_accept(token_reader *r, const char *phrase);
MUST_USE status reader_expect(token_reader *r, const char *phrase, error *err);
MUST_USE status reader_name(token_reader *r, const char **out, error *err); // Bare: in lower case.
MUST_USE status reader_string(token_reader *r, const char **out, error *err);
MUST_USE status reader_count(token_reader *r, int64_t *out, error *err);
MUST_USE status reader_mismatch(const token_reader *r, const char *wanted, error *err);

void sql_append_string(buffer *out, const char *text);
void sql_append_name(buffer *out, const char *name); // Control characters become spaces.
