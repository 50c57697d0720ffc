#include "cli/server_verbs.h"

static status check_flags(const invocation *in, const server_verb *verbs, const server_verb *chosen,
                          error *err) {
    for (const server_verb *other = verbs; other->name; other++) {
        for (const flag *f = other->flags; other != chosen && f && f->name; f++) {
            if (flag_text(in, f->name))
                return fail(err, ST_INVALID, "--%s is only for `%s`", f->name, other->name);
        }
    }
    return OK;
}

status server_run_verb(invocation *in, const server_verb *verbs, error *err) {
    const server_verb *verb = verbs;
    while (verb->name && !text_equal(verb->name, in->operands.items[0]))
        verb++;
    if (!verb->name)
        return fail(err, ST_INVALID, "'%s' is unknown; use %s", in->operands.items[0],
                    in->command->operands);
    size_t count = in->operands.len - 1;
    if (count < verb->min_operands || count > verb->max_operands)
        return fail(err, ST_INVALID, "the form is: calve %s %s %s", in->command->name, verb->name,
                    verb->operands);
    TRY(check_flags(in, verbs, verb, err));
    server_connection server;
    TRY(server_connect(in, &server, err));
    return verb->run(in, &server, err);
}
