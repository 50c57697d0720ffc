// A statement, a NUL, and the value of its one parameter, if it has one.
#include "fuzz.h"

#include "query/sql/statement.h"

// Whether the brackets outside quotes pair up, and no semicolon could start a second statement.
static bool is_one_statement(const char *sql) {
    int depth = 0;
    char quote = '\0';
    for (const char *c = sql; *c && depth >= 0; c++) {
        if (*c == '\n' || (*c == ';' && !quote))
            return false;
        if (quote)
            quote = *c == quote ? '\0' : quote;
        else if (*c == '\'' || *c == '"')
            quote = *c;
        else
            depth += (*c == '(' || *c == '[') - (*c == ')' || *c == ']');
    }
    return depth == 0 && !quote;
}

status fuzz_one(slice input, arena *mem, error *err) {
    slice text = slice_cut(&input, '\0');
    text_vec parameters = {0};
    if (input.len)
        VEC_PUSH_IN(mem, &parameters, arena_text(mem, input));
    sql_context context = {"s3tablescatalog/lake", "web", &parameters};
    sql_statement statement;
    TRY(sql_translate(text, &context, mem, &statement, err));
    INVARIANT(!statement.sql || is_one_statement(statement.sql));
    return OK;
}
