#include "access/conditions.h"
#include "access/policy.h"
#include "base/arn.h"

static status check_elements(const json_t *object, const char *const *allowed, error *err) {
    if (!json_is_object(object))
        return fail(err, ST_INVALID, "it must be a JSON object");
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        if (text_index(allowed, key) < 0)
            return fail(err, ST_INVALID, "Calve cannot evaluate the element '%s' here", key);
    }
    return OK;
}

// Finds the element `name` or its negation, such as Action or NotAction.
static status find_one_form(const json_t *statement, const char *name, const char *negated_name,
                            const json_t **out, error *err) {
    const json_t *plain = json_object_get(statement, name);
    const json_t *negated = json_object_get(statement, negated_name);
    if (!plain == !negated)
        return fail(err, ST_INVALID, "it needs either %s or %s", name, negated_name);
    *out = plain ? plain : negated;
    return OK;
}

typedef status (*text_check)(const char *text, const char *service, error *err);

static status check_each(const json_t *values, text_check check, const char *service, error *err) {
    if (policy_value_count(values) == 0)
        return fail(err, ST_INVALID, "a list of actions, resources or principals is empty");
    for (size_t i = 0; i < policy_value_count(values); i++) {
        const char *text = json_string_value(policy_value(values, i));
        if (!text)
            return fail(err, ST_INVALID, "actions, resources and principals must be strings");
        if (check)
            TRY(check(text, service, err));
    }
    return OK;
}

static status check_action(const char *action, const char *service, error *err) {
    if (text_equal(action, "*"))
        return OK;
    slice name = slice_text(action);
    slice prefix = slice_cut(&name, ':');
    if (prefix.len == 0 || name.len == 0)
        return fail(err, ST_INVALID, "the action '%s' must have the form service:Action", action);
    if (service && !slice_equal_folded(prefix, slice_text(service)))
        return fail(err, ST_INVALID, "the action '%s' does not apply to a resource of %s", action,
                    service);
    return OK;
}

static status check_resource(const char *resource, const char *service, error *err) {
    (void)service;
    if (!text_equal(resource, "*") && !text_starts_with(resource, "arn:"))
        return fail(err, ST_INVALID, "the resource '%s' must be an ARN or *", resource);
    return pattern_check_variables(resource, condition_check_key, err);
}

static status check_aws_principal(const char *name, const char *service, error *err) {
    (void)service;
    SCOPED(arena_release) arena mem = {0};
    arn parsed;
    bool is_account = strlen(name) == 12 && strspn(name, "0123456789") == 12;
    bool is_arn = arn_parse(name, &mem, &parsed) && !strpbrk(name, "*?");
    if (!is_account && !is_arn && !text_equal(name, "*"))
        return fail(err, ST_INVALID,
                    "the principal '%s' must be an account, an ARN without wildcards, or *", name);
    return OK;
}

static bool names_everyone(const json_t *principals) {
    const json_t *names = json_is_object(principals) ? doc_get(principals, "AWS") : principals;
    for (size_t i = 0; i < policy_value_count(names); i++) {
        if (text_equal(json_string_value(policy_value(names, i)), "*"))
            return true;
    }
    return false;
}

static status check_principals(const json_t *statement, error *err) {
    const json_t *principals;
    TRY(find_one_form(statement, "Principal", "NotPrincipal", &principals, err));
    if (!text_equal(json_string_value(principals), "*")) {
        TRY_IN(check_elements(principals, TEXTS("AWS", "Service"), err), err, "Principal");
        if (json_object_size(principals) == 0)
            return fail(err, ST_INVALID, "Principal is empty");
        if (json_object_get(principals, "AWS"))
            TRY(check_each(json_object_get(principals, "AWS"), check_aws_principal, NULL, err));
        if (json_object_get(principals, "Service"))
            TRY(check_each(json_object_get(principals, "Service"), NULL, NULL, err));
    }

    bool is_open = names_everyone(principals) || json_object_get(statement, "NotPrincipal");
    if (is_open && text_equal(doc_text(statement, "Effect"), "Allow") &&
        !conditions_fix_the_caller(doc_get(statement, "Condition")))
        return fail(err, ST_INVALID,
                    "it allows everyone, and public policies are refused; name the principals, or "
                    "add a condition such as aws:PrincipalAccount");
    return OK;
}

static const char *const *const statement_elements[] = {
    [POLICY_IDENTITY] =
        TEXTS("Sid", "Effect", "Action", "NotAction", "Condition", "Resource", "NotResource"),
    [POLICY_RESOURCE] = TEXTS("Sid", "Effect", "Action", "NotAction", "Condition", "Resource",
                              "NotResource", "Principal", "NotPrincipal"),
    [POLICY_TRUST] = TEXTS("Sid", "Effect", "Action", "NotAction", "Condition", "Principal"),
};

static status check_statement(const json_t *statement, policy_kind kind, const char *service,
                              error *err) {
    TRY(check_elements(statement, statement_elements[kind], err));
    if (text_index(TEXTS("Allow", "Deny"), doc_text(statement, "Effect")) < 0)
        return fail(err, ST_INVALID, "Effect must be Allow or Deny");
    if (json_object_get(statement, "Condition"))
        TRY(conditions_check(json_object_get(statement, "Condition"), err));

    const json_t *values;
    TRY(find_one_form(statement, "Action", "NotAction", &values, err));
    TRY(check_each(values, check_action, service, err));
    if (kind != POLICY_TRUST) {
        TRY(find_one_form(statement, "Resource", "NotResource", &values, err));
        TRY(check_each(values, check_resource, NULL, err));
    }
    return kind == POLICY_IDENTITY ? OK : check_principals(statement, err);
}

static status check_document(const char *text, policy_kind kind, const char *service, error *err) {
    if (strlen(text) > POLICY_MAX_BYTES)
        return fail(err, ST_INVALID, "it is longer than the limit of %d bytes", POLICY_MAX_BYTES);
    SCOPED(arena_release) arena mem = {0};
    // Of two equal keys a parser keeps one, and the other might be the one that denies.
    json_error_t why;
    json_t *policy = doc_keep(&mem, json_loads(text, JSON_REJECT_DUPLICATES, &why));
    if (!policy)
        return fail(err, ST_INVALID, "line %d: %s", why.line, why.text);

    TRY(check_elements(policy, TEXTS("Version", "Id", "Statement"), err));
    if (json_object_get(policy, "Version") &&
        text_index(TEXTS("2012-10-17", "2008-10-17"), doc_text(policy, "Version")) < 0)
        return fail(err, ST_INVALID, "Version must be 2012-10-17");
    const json_t *statements = doc_get(policy, "Statement");
    if (policy_value_count(statements) == 0)
        return fail(err, ST_INVALID, "it has no Statement");
    for (size_t i = 0; i < policy_value_count(statements); i++)
        TRY_IN(check_statement(policy_value(statements, i), kind, service, err), err,
               "statement %zu", i + 1);
    return OK;
}

status policy_check(const char *text, policy_kind kind, const char *service, error *err) {
    if (failed(check_document(text, kind, service, err)))
        return fail_as(err, ST_INVALID, "MalformedPolicy", "The policy is refused: %s.", err->text);
    return OK;
}
