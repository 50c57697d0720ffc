/* command.h: a subcommand of `calve`, as data.
 *
 * The file cli/commands/NAME.c defines `const command NAME_command`; the build lists them. Flags
 * may stand anywhere, as --name VALUE or --name=VALUE. One that is not given is read from the
 * environment, so --log-level is also CALVE_LOG_LEVEL, and then takes its fallback.
 *
 * The help, the man page, the completions and the checks of usage all come from these tables. A
 * command that reports something takes report_flags (report.h), and one that may take long shows a
 * bar (progress.h). Print through stdout and stderr, which terminal.h guards.
 */
#pragma once
#include "base/runtime.h"

typedef struct {
    const char *name;  // Without the dashes.
    const char *value; // Its placeholder in the help, such as "DIR". Null for a switch.
    const char *help;
    const char *fallback;       // May be null.
    const char *const *choices; // Null, or the only values that it takes, ending with null.
} flag;

typedef struct {
    arena mem;   // Lasts as long as the command.
    runtime *rt; // With the default memory limit.
    text_vec operands;
    const struct command *command;
    const struct verb *verb; // Null unless the command has verbs. It is operands.items[0] too.
    VEC(struct given_flag) given;
} invocation;

// What a command's first operand may be, as in `calve pipeline create NAME`.
typedef struct verb {
    const char *name;
    const char *summary;
    const char *operands; // These three are of what follows the verb.
    size_t min_operands;
    size_t max_operands;
    const flag *const *flags; // Those beyond the command's own. May be null.
    status (*run)(invocation *in, error *err);
} verb;

typedef struct command {
    const char *name;
    const char *summary;  // One line.
    const char *operands; // For the help: "IN OUT.parquet".
    size_t min_operands;
    size_t max_operands;
    const flag *const *flags; // Tables that each end with {0}; the list ends with null.
    const char *examples;     // Lines for the help.
    // A failure is printed, and the exit code is 1. Wrong usage exits with 2.
    status (*run)(invocation *in, error *err);
    const verb *verbs; // In place of the operands and `run`. The list ends with {0}.
} command;

#define FLAG_TABLES(...) ((const flag *const[]){__VA_ARGS__, NULL})

const char *flag_text(const invocation *in, const char *name); // The last value, or null.
text_vec flag_list(invocation *in, const char *name);          // Every value, in order.
bool flag_is_set(const invocation *in, const char *name);      // For switches.
size_t flag_choice(const invocation *in, const char *name);    // Its place among its choices.

// These leave *out alone if the flag has no value.
MUST_USE status flag_int(const invocation *in, const char *name, int64_t min, int64_t max,
                         int64_t *out, error *err);
MUST_USE status flag_size(const invocation *in, const char *name, size_t *bytes,
                          error *err); // "512", "64KiB", "256M", "2GiB"
