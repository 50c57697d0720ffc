#include "access/policy.h"

#include "access/conditions.h"
#include "base/bytes.h"

static bool any_matches(const json_t *patterns, const char *text, match_style style,
                        const fact_source *variables) {
    for (size_t i = 0; text && i < policy_value_count(patterns); i++) {
        if (pattern_matches(json_string_value(policy_value(patterns, i)), text, style, variables))
            return true;
    }
    return false;
}

// A statement with neither form of the element, as a trust policy has no resource, covers all.
static bool covers(const json_t *statement, const char *name, const char *negated_name,
                   const char *text, match_style style, const fact_source *variables) {
    const json_t *patterns = json_object_get(statement, name);
    if (patterns)
        return any_matches(patterns, text, style, variables);
    return !any_matches(json_object_get(statement, negated_name), text, style, variables);
}

// An Allow must cover all that is under the prefix, but a Deny holds if it touches any of it.
static bool covers_prefix(const json_t *statement, const char *prefix, bool denies,
                          const fact_source *variables) {
    const json_t *excepted = json_object_get(statement, "NotResource");
    const json_t *patterns = excepted ? excepted : json_object_get(statement, "Resource");
    bool is_negated = excepted != NULL;
    prefix_reach reach = denies == is_negated ? REACHES_ALL : REACHES_SOME;
    for (size_t i = 0; i < policy_value_count(patterns); i++) {
        const char *pattern = json_string_value(policy_value(patterns, i));
        if (pattern_reaches_under(pattern, prefix, reach, variables))
            return !is_negated;
    }
    return is_negated;
}

static bool covers_resource(const json_t *statement, const policy_request *request, bool denies,
                            const fact_source *variables) {
    if (request->is_prefix)
        return covers_prefix(statement, request->resource, denies, variables);
    return covers(statement, "Resource", "NotResource", request->resource, MATCH_WILDCARD,
                  variables);
}

static bool names_account(const json_t *names, const char *account) {
    SCOPED(buffer_release) buffer root = {0};
    buffer_format(&root, "arn:*:iam::%s:root", account);
    for (size_t i = 0; i < policy_value_count(names); i++) {
        const char *name = json_string_value(policy_value(names, i));
        if (text_equal(name, account) ||
            pattern_matches(buffer_text(&root), name, MATCH_WILDCARD, NULL))
            return true;
    }
    return false;
}

// How an Allow for these principals bears on the caller.
static verdict reach_of(const json_t *principals, const policy_request *request) {
    const json_t *names = json_is_object(principals) ? doc_get(principals, "AWS") : principals;
    if (any_matches(names, "*", MATCH_EXACT, NULL) ||
        any_matches(names, request->caller_arns[0], MATCH_EXACT, NULL) ||
        any_matches(names, request->caller_arns[1], MATCH_EXACT, NULL) ||
        any_matches(doc_get(principals, "Service"), request->caller_service, MATCH_EXACT, NULL))
        return VERDICT_ALLOWED;
    bool is_of_account = !request->caller_service && names_account(names, request->account);
    return is_of_account ? VERDICT_DELEGATED : VERDICT_SILENT;
}

static verdict reach_of_statement(const json_t *statement, const policy_request *request) {
    const json_t *principals = json_object_get(statement, "Principal");
    if (principals)
        return reach_of(principals, request);
    // Naming the account does not spare its users.
    const json_t *spared = json_object_get(statement, "NotPrincipal");
    return reach_of(spared, request) == VERDICT_ALLOWED ? VERDICT_SILENT : VERDICT_ALLOWED;
}

static verdict evaluate_statement(const json_t *statement, const policy_request *request,
                                  const fact_source *variables) {
    bool denies = text_equal(doc_text(statement, "Effect"), "Deny");
    if (!covers(statement, "Action", "NotAction", request->action, MATCH_WILDCARD_FOLDED, NULL) ||
        !covers_resource(statement, request, denies, variables))
        return VERDICT_SILENT;
    verdict reach = reach_of_statement(statement, request);
    if (reach == VERDICT_SILENT ||
        !conditions_hold(json_object_get(statement, "Condition"), &request->facts, variables))
        return VERDICT_SILENT;
    return denies ? VERDICT_DENIED : reach;
}

verdict policy_evaluate(const json_t *checked_policy, const policy_request *request) {
    // Variables came with this version of the language.
    bool has_variables = text_equal(doc_text(checked_policy, "Version"), "2012-10-17");
    const json_t *statements = json_object_get(checked_policy, "Statement");
    verdict strongest = VERDICT_SILENT;
    for (size_t i = 0; i < policy_value_count(statements); i++) {
        verdict said = evaluate_statement(policy_value(statements, i), request,
                                          has_variables ? &request->facts : NULL);
        strongest = MAX(strongest, said);
    }
    return strongest;
}
