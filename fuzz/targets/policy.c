// A byte that picks the kind, a policy, a NUL, and the value of every condition key.
#include "fuzz.h"

#include "access/policy.h"

static const char *find_fact(void *value, const char *key) {
    (void)key;
    return *(const char *)value ? value : NULL;
}

status fuzz_one(slice input, arena *mem, error *err) {
    policy_kind kind = fuzz_take_byte(&input) % (POLICY_TRUST + 1);
    const char *text = fuzz_take_text(&input, mem);
    TRY(policy_check(text, kind, NULL, err));
    json_t *policy;
    INVARIANT(succeeded(doc_parse(slice_text(text), mem, &policy, err)));
    char *fact = arena_text(mem, input);
    policy_request request = {
        .action = kind == POLICY_TRUST ? "sts:AssumeRole" : "s3:GetObject",
        .resource = arena_format(mem, "arn:aws:s3:::bucket/%s/key", fact),
        .account = "123456789012",
        .caller_arns = {"arn:aws:iam::123456789012:user/ann"},
        .facts = {find_fact, fact},
    };
    INVARIANT(policy_evaluate(policy, &request) <= VERDICT_DENIED);
    return OK;
}
