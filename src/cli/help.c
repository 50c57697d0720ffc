#include "cli/help.h"

#include "cli/command_tables.h"

enum { FLAG_COLUMN = 26 };

void print_overview(FILE *to) {
    fprintf(to, "Calve turns streams of JSON events into Apache Iceberg tables.\n\n"
                "Usage: calve COMMAND [FLAGS] [ARGUMENTS]\n\nCommands:\n");
    for (const command *const *c = all_commands; *c; c++)
        fprintf(to, "  %-14s %s\n", (*c)->name, (*c)->summary);
    fprintf(to, "\nExit codes:\n");
    for (int code = 0; code < EXIT_CODE_COUNT; code++)
        fprintf(to, "  %d  %s\n", code, exit_code_meanings[code]);
    fprintf(to, "\n`calve COMMAND --help` describes one. `calve --version` gives the version.\n");
}

static void print_flags(const char *heading, const flag *const *tables, arena *mem) {
    flag_vec flags = flags_in(tables, mem);
    if (flags.len)
        printf("\n%s:\n", heading);
    VEC_EACH (f, &flags) {
        const char *usage = flag_usage(*f, mem);
        if (strlen(usage) > FLAG_COLUMN) {
            printf("  %s\n", usage);
            usage = "";
        }
        printf("  %-*s %s\n", FLAG_COLUMN, usage, flag_description(*f, mem));
    }
}

void print_help(const command *c) {
    SCOPED(arena_release) arena mem = {0};
    printf("%s\n\n", c->summary);
    if (c->verbs)
        printf("Usage:\n");
    else
        printf("Usage: %s\n", usage_line(c, NULL, &mem));
    for (const verb *v = c->verbs; v && v->name; v++)
        printf("  %s\n      %s\n", usage_line(c, v, &mem), v->summary);

    for (const verb *v = c->verbs; v && v->name; v++)
        print_flags(arena_format(&mem, "Flags of %s", v->name), v->flags, &mem);
    print_flags("Flags (each is also a variable: --some-name is CALVE_SOME_NAME)", c->flags, &mem);

    printf("\nExamples:\n");
    text_vec examples = example_lines(c, &mem);
    VEC_EACH (line, &examples)
        printf("  %s\n", *line);
}
