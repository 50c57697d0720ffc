#include "cli/arguments.h"

#include "base/bytes.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct given_flag {
    const char *name;
    const char *value;
} given_flag;

#define EACH_FLAG(f, c)                                                                            \
    for (const flag *const *table_ = (c)->flags; table_ && *table_; table_++)                      \
        for (const flag *f = *table_; f->name; f++)

enum { SUGGESTED_LENGTH_MAX = 40, SUGGESTED_DISTANCE_MAX = 2 };

static size_t edit_distance(slice a, slice b) {
    size_t row[SUGGESTED_LENGTH_MAX + 1];
    b = slice_take(b, SUGGESTED_LENGTH_MAX);
    for (size_t j = 0; j <= b.len; j++)
        row[j] = j;
    for (size_t i = 0; i < a.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.len; j++) {
            size_t replaced = diagonal + (a.ptr[i] != b.ptr[j]);
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
        }
    }
    return row[b.len];
}

void suggest_name(error *err, const char *prefix, slice typed, const text_vec *known) {
    const char *closest = NULL;
    size_t least = SUGGESTED_DISTANCE_MAX + 1;
    VEC_EACH (name, known) {
        size_t distance = edit_distance(typed, slice_text(*name));
        if (distance < least) {
            closest = *name;
            least = distance;
        }
    }
    if (closest)
        error_set(err, err->kind, "%s; did you mean %s%s?", err->text, prefix, closest);
}

static const flag *find_flag(const command *c, slice name) {
    EACH_FLAG (f, c) {
        if (slice_is(name, f->name))
            return f;
    }
    return NULL;
}

static status unknown_flag(invocation *in, const char *word, slice name, error *err) {
    text_vec known = {0};
    EACH_FLAG (f, in->command)
        VEC_PUSH_IN(&in->mem, &known, f->name);
    error_set(err, NULL, "there is no flag %.*s", (int)strcspn(word, "="), word);
    suggest_name(err, "--", name, &known);
    return (status){ST_INVALID};
}

static bool is_truth(const char *value) {
    return text_index((const char *const[]){"1", "true", "yes", "on", NULL}, value) >= 0;
}

static status give(invocation *in, const flag *f, const char *value, error *err) {
    static const char *const falsehoods[] = {"0", "false", "no", "off", NULL};
    if (!f->value && !is_truth(value) && text_index(falsehoods, value) < 0)
        return fail(err, ST_INVALID, "--%s is a switch, true or false, not '%s'", f->name, value);
    VEC_PUSH_IN(&in->mem, &in->given, (given_flag){f->name, value});
    return OK;
}

// Moves *word on if the flag's value is the next word.
static status parse_flag(invocation *in, char *const **word, error *err) {
    const char *text = **word + strspn(**word, "-");
    const char *equals = strchr(text, '=');
    slice name = slice_of(text, strcspn(text, "="));
    const flag *f = text_starts_with(**word, "--") ? find_flag(in->command, name) : NULL;
    if (!f)
        return unknown_flag(in, **word, name, err);
    if (equals || !f->value)
        return give(in, f, equals ? equals + 1 : "true", err);
    if (!(*word)[1])
        return fail(err, ST_INVALID, "--%s needs a value: %s", f->name, f->value);
    *word += 1;
    return give(in, f, **word, err);
}

static const char *variable_for(const flag *f, arena *mem) {
    char *variable = arena_format(mem, "CALVE_%s", arena_upper(mem, slice_text(f->name)));
    for (char *c = variable; *c; c++) {
        if (*c == '-')
            *c = '_';
    }
    return variable;
}

static status fill_in_flags(invocation *in, error *err) {
    EACH_FLAG (f, in->command) {
        if (flag_text(in, f->name))
            continue;
        const char *variable = variable_for(f, &in->mem);
        const char *value = getenv(variable);
        if (value && *value)
            TRY_IN(give(in, f, value, err), err, "%s", variable);
        else if (f->fallback)
            TRY(give(in, f, f->fallback, err));
    }
    return OK;
}

status arguments_parse(invocation *in, char *const *words, error *err) {
    bool flags_have_ended = false;
    for (char *const *word = words; *word; word++) {
        if (flags_have_ended || **word != '-' || text_equal(*word, "-"))
            VEC_PUSH_IN(&in->mem, &in->operands, *word);
        else if (text_equal(*word, "--"))
            flags_have_ended = true;
        else
            TRY(parse_flag(in, &word, err));
    }
    const command *c = in->command;
    if (in->operands.len < c->min_operands)
        return fail(err, ST_INVALID, "expected %s", c->operands);
    if (in->operands.len > c->max_operands)
        return fail(err, ST_INVALID, "did not expect '%s'", in->operands.items[c->max_operands]);
    return fill_in_flags(in, err);
}

void arguments_print_help(const command *c, FILE *to) {
    SCOPED(arena_release) arena mem = {0};
    fprintf(to, "%s\n\nUsage: calve %s [FLAGS] %s\n\n", c->summary, c->name,
            c->operands ? c->operands : "");
    fprintf(to, "Flags (each is also a variable: --some-name is CALVE_SOME_NAME):\n");
    EACH_FLAG (f, c) {
        const char *usage = arena_format(&mem, "--%s %s", f->name, f->value ? f->value : "");
        fprintf(to, "  %-26s %s", usage, f->help);
        if (f->fallback)
            fprintf(to, " (default: %s)", f->fallback);
        fputc('\n', to);
    }
    if (!c->examples)
        return;
    fprintf(to, "\nExamples:\n");
    for (slice lines = slice_text(c->examples); lines.len;) {
        slice line = slice_trim(slice_cut(&lines, '\n'));
        fprintf(to, "  %.*s\n", SLICE_ARG(line));
    }
}

const char *flag_text(const invocation *in, const char *name) {
    const char *last = NULL;
    VEC_EACH (given, &in->given) {
        if (text_equal(given->name, name))
            last = given->value;
    }
    return last;
}

text_vec flag_list(invocation *in, const char *name) {
    text_vec values = {0};
    VEC_EACH (given, &in->given) {
        if (text_equal(given->name, name))
            VEC_PUSH_IN(&in->mem, &values, given->value);
    }
    return values;
}

bool flag_is_set(const invocation *in, const char *name) {
    return is_truth(flag_text(in, name));
}

status flag_int(const invocation *in, const char *name, int64_t min, int64_t max, int64_t *out,
                error *err) {
    const char *text = flag_text(in, name);
    if (!text)
        return OK;
    int64_t value;
    if (!slice_to_i64(slice_text(text), &value) || value < min || value > max)
        return fail(err, ST_INVALID,
                    "--%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name,
                    min, max, text);
    *out = value;
    return OK;
}

// The power of two that a unit stands for, or -1.
static int unit_shift(slice unit) {
    static const char *const spellings[][3] = {
        {"", "B", "B"}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
    for (size_t power = 0; power < COUNT_OF(spellings); power++) {
        for (size_t i = 0; i < COUNT_OF(spellings[0]); i++) {
            if (slice_equal_folded(unit, slice_text(spellings[power][i])))
                return 10 * (int)power;
        }
    }
    return -1;
}

status flag_size(const invocation *in, const char *name, size_t *bytes, error *err) {
    const char *text = flag_text(in, name);
    if (!text)
        return OK;
    size_t digit_count = strspn(text, "0123456789");
    int shift = unit_shift(slice_trim(slice_text(text + digit_count)));
    uint64_t count;
    if (shift < 0 || !slice_to_u64(slice_of(text, digit_count), &count) ||
        count > (SIZE_MAX >> shift))
        return fail(err, ST_INVALID, "--%s must be a size such as 512MiB or 2GiB, not '%s'", name,
                    text);
    *bytes = count << shift;
    return OK;
}
