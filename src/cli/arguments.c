#include "cli/arguments.h"

#include "cli/command_tables.h"
#include "cli/suggestions.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct given_flag {
    const flag *flag;
    const char *value;
} given_flag;

static status unknown_flag(invocation *in, const char *word, slice name, error *err) {
    text_vec known = {0};
    flag_vec flags = command_flags(in->command, NULL, &in->mem);
    VEC_EACH (f, &flags)
        VEC_PUSH_IN(&in->mem, &known, (*f)->name);
    error_set(err, NULL, "there is no flag %.*s", (int)strcspn(word, "="), word);
    suggest_name(err, "--", name, &known);
    return (status){ST_INVALID};
}

// Replaces *value with the table's spelling of it.
static status match_choice(invocation *in, const flag *f, const char **value, error *err) {
    text_vec known = {0};
    for (const char *const *choice = f->choices; *choice; choice++) {
        if (slice_equal_folded(slice_text(*choice), slice_text(*value))) {
            *value = *choice;
            return OK;
        }
        VEC_PUSH_IN(&in->mem, &known, *choice);
    }
    error_set(err, NULL, "--%s must be %s, not '%s'", f->name, alternatives(&known, &in->mem),
              *value);
    suggest_name(err, "", slice_text(*value), &known);
    return (status){ST_INVALID};
}

static bool is_truth(const char *value) {
    return text_index(TEXTS("1", "true", "yes", "on"), value) >= 0;
}

static status give(invocation *in, const flag *f, const char *value, error *err) {
    static const char *const falsehoods[] = {"0", "false", "no", "off", NULL};
    if (!f->value && !is_truth(value) && text_index(falsehoods, value) < 0)
        return fail(err, ST_INVALID, "--%s is a switch, true or false, not '%s'", f->name, value);
    if (f->choices)
        TRY(match_choice(in, f, &value, err));
    VEC_PUSH_IN(&in->mem, &in->given, (given_flag){f, value});
    return OK;
}

// Moves *word on if the flag's value is the next word.
static status parse_flag(invocation *in, char *const **word, error *err) {
    const char *text = **word + strspn(**word, "-");
    const char *equals = strchr(text, '=');
    slice name = slice_of(text, strcspn(text, "="));
    flag_vec flags = command_flags(in->command, NULL, &in->mem);
    const flag *f = text_starts_with(**word, "--") ? find_flag(&flags, name) : NULL;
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
    flag_vec flags = command_flags(in->command, in->verb, &in->mem);
    VEC_EACH (each, &flags) {
        const flag *f = *each;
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

static status choose_verb(invocation *in, error *err) {
    text_vec known = {0};
    for (const verb *v = in->command->verbs; v->name; v++)
        VEC_PUSH_IN(&in->mem, &known, v->name);
    if (in->operands.len == 0)
        return fail(err, ST_INVALID, "expected %s", alternatives(&known, &in->mem));
    const char *typed = in->operands.items[0];
    in->verb = find_verb(in->command, typed);
    if (in->verb)
        return OK;
    error_set(err, NULL, "expected %s, not '%s'", alternatives(&known, &in->mem), typed);
    suggest_name(err, "", slice_text(typed), &known);
    return (status){ST_INVALID};
}

static status misplaced_flag(invocation *in, const char *name, error *err) {
    text_vec owners = {0};
    for (const verb *v = in->command->verbs; v->name; v++) {
        flag_vec flags = flags_in(v->flags, &in->mem);
        if (find_flag(&flags, slice_text(name)))
            VEC_PUSH_IN(&in->mem, &owners, arena_format(&in->mem, "`%s`", v->name));
    }
    return fail(err, ST_INVALID, "--%s is only for %s", name, alternatives(&owners, &in->mem));
}

static status check_verb(invocation *in, error *err) {
    TRY(choose_verb(in, err));
    const verb *v = in->verb;
    size_t count = in->operands.len - 1;
    if (count < v->min_operands || count > v->max_operands)
        return fail(err, ST_INVALID, "the form is: %s", usage_line(in->command, v, &in->mem));
    flag_vec allowed = command_flags(in->command, v, &in->mem);
    VEC_EACH (given, &in->given) {
        if (!find_flag(&allowed, slice_text(given->flag->name)))
            return misplaced_flag(in, given->flag->name, err);
    }
    return OK;
}

static status check_operands(const invocation *in, error *err) {
    const command *c = in->command;
    if (in->operands.len < c->min_operands)
        return fail(err, ST_INVALID, "expected %s", c->operands);
    if (in->operands.len > c->max_operands)
        return fail(err, ST_INVALID, "did not expect '%s'", in->operands.items[c->max_operands]);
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
    TRY(in->command->verbs ? check_verb(in, err) : check_operands(in, err));
    return fill_in_flags(in, err);
}

static const given_flag *last_given(const invocation *in, const char *name) {
    const given_flag *last = NULL;
    VEC_EACH (given, &in->given) {
        if (text_equal(given->flag->name, name))
            last = given;
    }
    return last;
}

const char *flag_text(const invocation *in, const char *name) {
    const given_flag *last = last_given(in, name);
    return last ? last->value : NULL;
}

size_t flag_choice(const invocation *in, const char *name) {
    const given_flag *last = last_given(in, name);
    INVARIANT(last && last->flag->choices);
    return (size_t)text_index(last->flag->choices, last->value);
}

text_vec flag_list(invocation *in, const char *name) {
    text_vec values = {0};
    VEC_EACH (given, &in->given) {
        if (text_equal(given->flag->name, name))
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
