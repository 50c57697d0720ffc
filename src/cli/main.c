// Picks the command, runs it, and turns its status into an exit code.
#include "cli/arguments.h"
#include "cli/command_tables.h"
#include "cli/help.h"
#include "cli/suggestions.h"
#include "cli/terminal.h"

#include <signal.h>

static exit_code refuse_command(const char *name) {
    SCOPED(vec_release) text_vec known = {0};
    for (const command *const *c = all_commands; *c; c++)
        VEC_PUSH(&known, (*c)->name);
    error err;
    error_set(&err, NULL, "there is no command '%s'", name);
    suggest_name(&err, "", slice_text(name), &known);
    fprintf(stderr, "calve: %s\nSee `calve --help`.\n", err.text);
    return EXIT_USAGE;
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

static exit_code run_command(const command *c, char *const *words) {
    runtime rt;
    runtime_init(&rt, DEFAULT_MEMORY_BYTES);
    invocation in = {.rt = &rt, .command = c};
    error err;
    exit_code code = EXIT_OK;
    if (failed(arguments_parse(&in, words, &err))) {
        fprintf(stderr, "calve %s: %s\nSee `calve %s --help`.\n", c->name, err.text, c->name);
        code = EXIT_USAGE;
    } else if (failed(in.verb ? in.verb->run(&in, &err) : c->run(&in, &err))) {
        fprintf(stderr, "calve %s: %s\n", c->name, err.text);
        code = EXIT_FAILED;
    }
    arena_release(&in.mem);
    return code;
}

static exit_code run(char *const *words) {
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

    const command *c = find_command(words[is_help_first]);
    if (!c)
        return refuse_command(words[is_help_first]);
    if (is_help_first || asks_for_help(words)) {
        print_help(c);
        return EXIT_OK;
    }
    return run_command(c, words + 1);
}

int main(int argc, char **argv) {
    (void)argc;
    signal(SIGXFSZ, SIG_IGN); // A file past its size limit is then an error like any other.
    terminal_guard();
    exit_code code = run(argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "calve: cannot write to standard output\n");
        return EXIT_FAILED;
    }
    return (int)code;
}
