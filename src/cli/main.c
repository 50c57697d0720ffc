// Picks the command, runs it, and turns its status into an exit code.
#include "cli/arguments.h"

#include <signal.h>

#define COMMAND_ENTRY(name) extern const command name##_command;
#include "commands.inc"
#undef COMMAND_ENTRY

static const command *const commands[] = {
#define COMMAND_ENTRY(name) &name##_command,
#include "commands.inc"
#undef COMMAND_ENTRY
};

enum { EXIT_OK, EXIT_FAILED, EXIT_USAGE };

static void print_overview(FILE *to) {
    fprintf(to, "Calve turns streams of JSON events into Apache Iceberg tables.\n\n"
                "Usage: calve COMMAND [FLAGS] [ARGUMENTS]\n\nCommands:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(to, "  %-14s %s\n", commands[i]->name, commands[i]->summary);
    fprintf(to, "\n`calve COMMAND --help` describes one. `calve --version` gives the version.\n");
}

static status find_command(const char *name, const command **out, error *err) {
    SCOPED(vec_release) text_vec known = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        *out = commands[i];
        if (text_equal(commands[i]->name, name))
            return OK;
        VEC_PUSH(&known, commands[i]->name);
    }
    error_set(err, NULL, "there is no command '%s'", name);
    suggest_name(err, "", slice_text(name), &known);
    return (status){ST_INVALID};
}

static bool is_help(const char *word) {
    return text_equal(word, "--help") || text_equal(word, "-h");
}

static bool asks_for_help(char *const *words) {
    for (; *words && !text_equal(*words, "--"); words++) {
        if (is_help(*words))
            return true;
    }
    return false;
}

static int run_command(const command *c, char *const *words) {
    runtime rt;
    runtime_init(&rt, DEFAULT_MEMORY_BYTES);
    invocation in = {.rt = &rt, .command = c};
    error err;
    int exit_code = EXIT_OK;
    if (failed(arguments_parse(&in, words, &err))) {
        fprintf(stderr, "calve %s: %s\nSee `calve %s --help`.\n", c->name, err.text, c->name);
        exit_code = EXIT_USAGE;
    } else if (failed(c->run(&in, &err))) {
        fprintf(stderr, "calve %s: %s\n", c->name, err.text);
        exit_code = EXIT_FAILED;
    }
    arena_release(&in.mem);
    return exit_code;
}

static int run(char *const *words) {
    if (!words[0]) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (text_equal(words[0], "--version")) {
        printf("calve %s\n", CALVE_VERSION);
        return EXIT_OK;
    }
    bool is_help_first = is_help(words[0]) || text_equal(words[0], "help");
    if (is_help_first && !words[1]) {
        print_overview(stdout);
        return EXIT_OK;
    }

    const command *c;
    error err;
    if (failed(find_command(words[is_help_first], &c, &err))) {
        fprintf(stderr, "calve: %s\nSee `calve --help`.\n", err.text);
        return EXIT_USAGE;
    }
    if (is_help_first || asks_for_help(words)) {
        arguments_print_help(c, stdout);
        return EXIT_OK;
    }
    return run_command(c, words + 1);
}

int main(int argc, char **argv) {
    (void)argc;
    signal(SIGXFSZ, SIG_IGN); // A file past its size limit is then an error like any other.
    int exit_code = run(argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "calve: cannot write to standard output\n");
        return EXIT_FAILED;
    }
    return exit_code;
}
