/* server_verbs.h: commands whose first operand is a verb, as in `calve pipeline create NAME`. */
#pragma once
#include "cli/server_connection.h"

typedef struct {
    const char *name;
    const char *operands; // These three are of what follows the verb.
    size_t min_operands;
    size_t max_operands;
    const flag *flags; // Null, or those of the command's flags that only this verb takes.
    status (*run)(invocation *in, const server_connection *server, error *err);
} server_verb;

// Checks the usage, connects, and runs the verb. The list ends with {0}.
MUST_USE status server_run_verb(invocation *in, const server_verb *verbs, error *err);
