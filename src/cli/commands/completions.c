// Each shell's script only passes the words typed so far to `calve completions after`, so it knows
// the commands of whichever version is installed.
#include "cli/command_tables.h"

#include <stdio.h>

static const char bash_script[] =
    "_calve() {\n"
    "    local typed=${COMP_WORDS[COMP_CWORD]} word\n"
    "    COMPREPLY=()\n"
    "    while IFS=$'\\t' read -r word _; do\n"
    "        COMPREPLY+=(\"$word\")\n"
    "    done < <(\"$1\" completions after -- \"${COMP_WORDS[@]:1:COMP_CWORD-1}\" \"$typed\")\n"
    "}\n"
    "complete -o default -F _calve calve\n";

static const char zsh_script[] =
    "#compdef calve\n"
    "_calve() {\n"
    "    local -a found\n"
    "    found=(${(f)\"$($words[1] completions after -- \"${(@)words[2,CURRENT]}\")\"})\n"
    "    found=(${found/$'\\t'/:})\n"
    "    _describe calve found || _files\n"
    "}\n"
    "if [[ $funcstack[1] == _calve ]]; then _calve \"$@\"; else compdef _calve calve; fi\n";

static const char fish_script[] =
    "function __calve_complete\n"
    "    set -l words (commandline -opc)\n"
    "    set -l typed (commandline -ct)\n"
    "    set -l found ($words[1] completions after -- $words[2..-1] \"$typed\")\n"
    "    if set -q found[1]\n"
    "        printf '%s\\n' $found\n"
    "    else\n"
    "        __fish_complete_path \"$typed\"\n"
    "    end\n"
    "end\n"
    "complete -c calve -f -a '(__calve_complete)'\n";

static status print_script(invocation *in, error *err) {
    (void)err;
    static const char *const shells[] = {"bash", "zsh", "fish", NULL};
    static const char *const scripts[] = {bash_script, zsh_script, fish_script};
    fputs(scripts[text_index(shells, in->verb->name)], stdout);
    return OK;
}

static void offer(const char *typed, const char *word, const char *description) {
    if (text_starts_with(word, typed))
        printf("%s\t%s\n", word, description);
}

// What the words before the last have settled.
typedef struct {
    const verb *verb;
    const flag *awaits_value;
    size_t operand_count;
} context;

static context read_context(const command *c, const text_vec *words, arena *mem) {
    flag_vec flags = command_flags(c, NULL, mem);
    context so_far = {0};
    for (size_t i = 1; i + 1 < words->len; i++) {
        const char *word = words->items[i];
        if (so_far.awaits_value) {
            so_far.awaits_value = NULL;
        } else if (text_starts_with(word, "--")) {
            const flag *f = find_flag(&flags, slice_text(word + 2));
            so_far.awaits_value = f && f->value ? f : NULL;
        } else if (so_far.operand_count++ == 0) {
            so_far.verb = find_verb(c, word);
        }
    }
    return so_far;
}

static void offer_within(const command *c, const text_vec *words, arena *mem) {
    const char *typed = words->items[words->len - 1];
    context so_far = read_context(c, words, mem);
    if (so_far.awaits_value) {
        for (const char *const *choice = so_far.awaits_value->choices; choice && *choice; choice++)
            offer(typed, *choice, "");
    } else if (*typed == '-') {
        flag_vec flags = command_flags(c, so_far.verb, mem);
        VEC_EACH (f, &flags)
            offer(typed, arena_format(mem, "--%s", (*f)->name), (*f)->help);
        offer(typed, "--help", "Describe this command");
    } else if (so_far.operand_count == 0) {
        for (const verb *v = c->verbs; v && v->name; v++)
            offer(typed, v->name, v->summary);
    }
}

static status print_candidates(invocation *in, error *err) {
    (void)err;
    text_vec words = {in->operands.items + 1, in->operands.len - 1};
    const command *named = find_command(words.items[0]);
    if (words.len == 1 || (words.len == 2 && text_equal(words.items[0], "help"))) {
        for (const command *const *c = all_commands; *c; c++)
            offer(words.items[words.len - 1], (*c)->name, (*c)->summary);
    } else if (named) {
        offer_within(named, &words, &in->mem);
    }
    return OK;
}

static const verb verbs[] = {
    {"bash", "Print the script for bash", .run = print_script},
    {"zsh", "Print the script for zsh", .run = print_script},
    {"fish", "Print the script for fish", .run = print_script},
    {"after", "For those scripts: print what the last word could become", "-- WORD...", 1, SIZE_MAX,
     NULL, print_candidates},
    {0},
};

const command completions_command = {
    .name = "completions",
    .summary = "Print a script that completes commands and flags in your shell",
    .examples = "source <(calve completions bash)\n"
                "calve completions fish > ~/.config/fish/completions/calve.fish\n",
    .verbs = verbs,
};
