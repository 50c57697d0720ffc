#include "cli/command_tables.h"

#define COMMAND_ENTRY(name) extern const command name##_command;
#include "commands.inc"
#undef COMMAND_ENTRY

const command *const all_commands[] = {
#define COMMAND_ENTRY(name) &name##_command,
#include "commands.inc"
#undef COMMAND_ENTRY
    NULL,
};

const char *const exit_code_meanings[EXIT_CODE_COUNT] = {
    [EXIT_OK] = "It succeeded.",
    [EXIT_FAILED] = "It failed, and standard error says why.",
    [EXIT_USAGE] = "The command line does not fit the usage, so nothing was done.",
};

const command *find_command(const char *name) {
    const command *const *c = all_commands;
    while (*c && !text_equal((*c)->name, name))
        c++;
    return *c;
}

const verb *find_verb(const command *c, const char *name) {
    for (const verb *v = c->verbs; v && v->name; v++) {
        if (text_equal(v->name, name))
            return v;
    }
    return NULL;
}

const flag *find_flag(const flag_vec *flags, slice name) {
    VEC_EACH (f, flags) {
        if (slice_is(name, (*f)->name))
            return *f;
    }
    return NULL;
}

static void add_flags(flag_vec *flags, const flag *const *tables, arena *mem) {
    for (; tables && *tables; tables++) {
        for (const flag *f = *tables; f->name; f++) {
            if (!find_flag(flags, slice_text(f->name)))
                VEC_PUSH_IN(mem, flags, f);
        }
    }
}

flag_vec flags_in(const flag *const *tables, arena *mem) {
    flag_vec flags = {0};
    add_flags(&flags, tables, mem);
    return flags;
}

flag_vec command_flags(const command *c, const verb *v, arena *mem) {
    flag_vec flags = flags_in(c->flags, mem);
    for (const verb *each = c->verbs; each && each->name; each++) {
        if (!v || v == each)
            add_flags(&flags, each->flags, mem);
    }
    return flags;
}

static void append_word(buffer *line, const char *word) {
    if (word && *word)
        buffer_format(line, " %s", word);
}

const char *usage_line(const command *c, const verb *v, arena *mem) {
    SCOPED(buffer_release) buffer line = {0};
    buffer_format(&line, "calve %s", c->name);
    append_word(&line, v ? v->name : NULL);
    append_word(&line, command_flags(c, v, mem).len ? "[FLAGS]" : NULL);
    append_word(&line, v ? v->operands : c->operands);
    return arena_text(mem, buffer_view(&line));
}

const char *flag_usage(const flag *f, arena *mem) {
    SCOPED(buffer_release) buffer usage = {0};
    buffer_format(&usage, "--%s", f->name);
    append_word(&usage, f->choices ? f->choices[0] : f->value);
    for (size_t i = 1; f->choices && f->choices[i]; i++)
        buffer_format(&usage, "|%s", f->choices[i]);
    return arena_text(mem, buffer_view(&usage));
}

const char *flag_description(const flag *f, arena *mem) {
    return f->fallback ? arena_format(mem, "%s (default: %s)", f->help, f->fallback) : f->help;
}

text_vec example_lines(const command *c, arena *mem) {
    text_vec lines = {0};
    for (slice rest = slice_text(c->examples); rest.len;)
        VEC_PUSH_IN(mem, &lines, arena_text(mem, slice_cut(&rest, '\n')));
    return lines;
}
