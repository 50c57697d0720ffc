#include "access/pattern.h"

#include "base/utf8.h"
#include "base/vec.h"

// Expanded patterns use bytes that UTF-8 never has for their wildcards, so values need no escapes.
enum { ANY_RUN = 0xff, ANY_ONE = 0xfe };

typedef struct {
    const char *key;
    const char *fallback; // From ${key, 'fallback'}; may be null.
} variable;

// Reads what follows "${". ${*}, ${?} and ${$} stand for those characters, and have no key.
static bool read_variable(slice *rest, arena *mem, variable *out) {
    if (slice_find_byte(*rest, '}') == SLICE_NONE)
        return false;
    slice inside = slice_cut(rest, '}');
    if (inside.len == 1 && strchr("*?$", inside.ptr[0])) {
        *out = (variable){.fallback = arena_text(mem, inside)};
        return true;
    }
    *out = (variable){.key = arena_text(mem, slice_trim(slice_cut(&inside, ',')))};
    inside = slice_trim(inside);
    if (inside.len == 0)
        return true;
    if (!slice_skip_prefix(&inside, SLICE("'")) || !slice_ends_with(inside, SLICE("'")))
        return false;
    out->fallback = arena_text(mem, slice_take(inside, inside.len - 1));
    return true;
}

static bool append_variable(buffer *out, slice *rest, const fact_source *variables) {
    SCOPED(arena_release) arena mem = {0};
    variable v;
    if (!read_variable(rest, &mem, &v))
        return false;
    const char *value = v.key ? variables->find(variables->context, v.key) : NULL;
    value = value ? value : v.fallback;
    utf8_append_repaired(out, slice_text(value));
    return value != NULL;
}

static bool expand(buffer *out, slice rest, bool has_wildcards, const fact_source *variables) {
    while (rest.len) {
        if (variables && slice_skip_prefix(&rest, SLICE("${"))) {
            if (!append_variable(out, &rest, variables))
                return false;
            continue;
        }
        uint8_t c = rest.ptr[0];
        if (has_wildcards && (c == '*' || c == '?'))
            c = c == '*' ? ANY_RUN : ANY_ONE;
        buffer_append_byte(out, c);
        rest = slice_drop(rest, 1);
    }
    return true;
}

// Only the last run is ever widened, so the time is at worst the product of the two lengths.
// With `may_continue`, the text need only be the start of one that matches.
static bool glob(slice pattern, slice text, bool folds, bool may_continue) {
    slice after_run = {0};
    slice run_end = {0};
    bool has_run = false;
    for (;;) {
        if (pattern.len && pattern.ptr[0] == ANY_RUN) {
            pattern = after_run = slice_drop(pattern, 1);
            run_end = text;
            has_run = true;
        } else if (text.len == 0) {
            return pattern.len == 0 || may_continue;
        } else if (pattern.len && pattern.ptr[0] == ANY_ONE) {
            pattern = slice_drop(pattern, 1);
            text = slice_drop(text, utf8_take(text, 1).len);
        } else if (pattern.len && (folds ? ascii_lower(pattern.ptr[0]) == ascii_lower(text.ptr[0])
                                         : pattern.ptr[0] == text.ptr[0])) {
            pattern = slice_drop(pattern, 1);
            text = slice_drop(text, 1);
        } else if (has_run) {
            pattern = after_run;
            text = run_end = slice_drop(run_end, 1);
        } else {
            return false;
        }
    }
}

bool pattern_matches(const char *pattern, const char *text, match_style style,
                     const fact_source *variables) {
    SCOPED(buffer_release) buffer expanded = {0};
    bool has_wildcards = style == MATCH_WILDCARD || style == MATCH_WILDCARD_FOLDED;
    bool folds = style == MATCH_FOLDED || style == MATCH_WILDCARD_FOLDED;
    return expand(&expanded, slice_text(pattern), has_wildcards, variables) &&
           glob(buffer_view(&expanded), slice_text(text), folds, false);
}

bool pattern_reaches_under(const char *pattern, const char *prefix, prefix_reach reach,
                           const fact_source *variables) {
    SCOPED(buffer_release) buffer expanded = {0};
    if (!expand(&expanded, slice_text(pattern), true, variables))
        return false;
    bool is_open_ended = expanded.len && expanded.ptr[expanded.len - 1] == ANY_RUN;
    return (reach == REACHES_SOME || is_open_ended) &&
           glob(buffer_view(&expanded), slice_text(prefix), false, reach == REACHES_SOME);
}

status pattern_check_variables(const char *pattern, status (*check)(const char *key, error *err),
                               error *err) {
    SCOPED(arena_release) arena mem = {0};
    slice rest = slice_text(pattern);
    for (size_t at; (at = slice_find(rest, SLICE("${"))) != SLICE_NONE;) {
        rest = slice_drop(rest, at + 2);
        variable v;
        if (!read_variable(&rest, &mem, &v))
            return fail(err, ST_INVALID, "'%s' has a malformed ${variable}", pattern);
        if (v.key)
            TRY(check(v.key, err));
    }
    return OK;
}

bool patterns_include(const char *const *patterns, const char *text) {
    for (; *patterns; patterns++) {
        if (pattern_matches(*patterns, text, MATCH_WILDCARD_FOLDED, NULL))
            return true;
    }
    return false;
}
