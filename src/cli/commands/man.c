#include "cli/command_tables.h"

#include <stdio.h>

static const char introduction[] =
    ".SH NAME\n"
    "calve \\- turn streams of JSON events into Apache Iceberg tables\n"
    ".SH SYNOPSIS\n"
    ".B calve\n"
    "COMMAND [FLAGS] [ARGUMENTS]\n"
    ".SH DESCRIPTION\n"
    ".B calve serve\n"
    "runs a server that delivers JSON events to Iceberg tables exactly once, and keeps those\n"
    "tables healthy.\n"
    "Most other commands are its clients.\n"
    ".PP\n"
    "Flags may stand anywhere, as \\-\\-name VALUE or \\-\\-name=VALUE.\n"
    ".SH ENVIRONMENT\n"
    "Each flag is also a variable: \\-\\-some\\-name is CALVE_SOME_NAME.\n"
    "Clients also read AWS_ENDPOINT_URL, AWS_REGION and the keys of the AWS credential chain.\n";

// One line of roff: the request, if any, and the text with nothing in it that roff would act on.
static void print_line(const char *request, const char *text) {
    printf("%s\\&", request);
    for (; *text; text++) {
        switch (*text) {
        case '\\':
            fputs("\\e", stdout);
            break;
        case '-':
            fputs("\\-", stdout);
            break;
        case '\'':
            fputs("\\(aq", stdout);
            break;
        case '"':
            fputs("\\(dq", stdout);
            break;
        case '`':
            fputs("\\(ga", stdout);
            break;
        default:
            putchar(*text);
        }
    }
    putchar('\n');
}

static void print_flags(const flag *const *tables, arena *mem) {
    flag_vec flags = flags_in(tables, mem);
    VEC_EACH (f, &flags) {
        print_line(".TP\n.B ", flag_usage(*f, mem));
        print_line("", flag_description(*f, mem));
    }
}

static void print_command(const command *c, arena *mem) {
    print_line(".SS ",
               c->verbs ? arena_format(mem, "calve %s", c->name) : usage_line(c, NULL, mem));
    print_line("", c->summary);
    print_flags(c->flags, mem);
    for (const verb *v = c->verbs; v && v->name; v++) {
        print_line(".TP\n.B ", usage_line(c, v, mem));
        print_line("", v->summary);
        puts(".RS");
        print_flags(v->flags, mem);
        puts(".RE");
    }
    puts(".PP\nExamples:\n.RS\n.EX");
    text_vec examples = example_lines(c, mem);
    VEC_EACH (line, &examples)
        print_line("", *line);
    puts(".EE\n.RE");
}

static status run_man(invocation *in, error *err) {
    (void)err;
    printf(".TH CALVE 1 \"\" \"Calve %s\"\n.nh\n.ad l\n%s.SH EXIT STATUS\n", CALVE_VERSION,
           introduction);
    for (int code = 0; code < EXIT_CODE_COUNT; code++) {
        printf(".TP\n.B %d\n", code);
        print_line("", exit_code_meanings[code]);
    }
    puts(".SH COMMANDS");
    for (const command *const *c = all_commands; *c; c++)
        print_command(*c, &in->mem);
    return OK;
}

const command man_command = {
    .name = "man",
    .summary = "Print the manual page, in roff",
    .examples = "calve man | man -l -\n",
    .run = run_man,
};
