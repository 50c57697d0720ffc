#include "access/conditions.h"

#include "base/calendar.h"
#include "base/clock.h"

#include <arpa/inet.h>
#include <math.h>
#include <stdlib.h>

typedef enum { OF_TEXT, OF_NUMBER, OF_DATE, OF_BOOL, OF_ADDRESS, OF_PRESENCE } operand_kind;
enum { LESS = 1, EQUAL = 2, GREATER = 4 };

typedef struct {
    const char *name;
    operand_kind kind;
    bool is_negated;
    match_style style; // For text.
    int orders;        // For numbers and dates: which outcomes of the comparison match.
} comparison;

static const comparison comparisons[] = {
    {"StringEquals", OF_TEXT, .style = MATCH_EXACT},
    {"StringNotEquals", OF_TEXT, .is_negated = true, .style = MATCH_EXACT},
    {"StringEqualsIgnoreCase", OF_TEXT, .style = MATCH_FOLDED},
    {"StringNotEqualsIgnoreCase", OF_TEXT, .is_negated = true, .style = MATCH_FOLDED},
    {"StringLike", OF_TEXT, .style = MATCH_WILDCARD},
    {"StringNotLike", OF_TEXT, .is_negated = true, .style = MATCH_WILDCARD},
    {"ArnEquals", OF_TEXT, .style = MATCH_WILDCARD},
    {"ArnLike", OF_TEXT, .style = MATCH_WILDCARD},
    {"ArnNotEquals", OF_TEXT, .is_negated = true, .style = MATCH_WILDCARD},
    {"ArnNotLike", OF_TEXT, .is_negated = true, .style = MATCH_WILDCARD},
    {"NumericEquals", OF_NUMBER, .orders = EQUAL},
    {"NumericNotEquals", OF_NUMBER, .is_negated = true, .orders = EQUAL},
    {"NumericLessThan", OF_NUMBER, .orders = LESS},
    {"NumericLessThanEquals", OF_NUMBER, .orders = LESS | EQUAL},
    {"NumericGreaterThan", OF_NUMBER, .orders = GREATER},
    {"NumericGreaterThanEquals", OF_NUMBER, .orders = GREATER | EQUAL},
    {"DateEquals", OF_DATE, .orders = EQUAL},
    {"DateNotEquals", OF_DATE, .is_negated = true, .orders = EQUAL},
    {"DateLessThan", OF_DATE, .orders = LESS},
    {"DateLessThanEquals", OF_DATE, .orders = LESS | EQUAL},
    {"DateGreaterThan", OF_DATE, .orders = GREATER},
    {"DateGreaterThanEquals", OF_DATE, .orders = GREATER | EQUAL},
    {"Bool", OF_BOOL},
    {"IpAddress", OF_ADDRESS},
    {"NotIpAddress", OF_ADDRESS, .is_negated = true},
    {"Null", OF_PRESENCE},
};

// Keys of the services that Calve plays. One that is not listed is refused, since a Deny that rests
// on a key which is never supplied would quietly do nothing.
static const char *const known_keys[] = {
    "aws:CurrentTime", "aws:EpochTime", "aws:PrincipalAccount", "aws:PrincipalArn",
    "aws:PrincipalIsAWSService", "aws:PrincipalServiceName", "aws:PrincipalTag/*",
    "aws:PrincipalType", "aws:RequestedRegion", "aws:ResourceAccount", "aws:ResourceTag/*",
    "aws:SecureTransport", "aws:SourceAccount", "aws:SourceArn", "aws:SourceIp", "aws:userid",
    "aws:username", "cloudwatch:namespace", "iam:PassedToService", "iam:PolicyARN", "s3:prefix",
    "s3:ResourceAccount", "s3tables:namespace", "s3tables:TableBucketTag/*", "s3tables:tableName",
    "sts:ExternalId", "sts:RoleSessionName",
    // Rightly absent from every request to Calve.
    "aws:CalledVia", "aws:MultiFactorAuthAge", "aws:MultiFactorAuthPresent", "aws:PrincipalOrgID",
    "aws:SourceOrgID", "aws:SourceVpc", "aws:SourceVpce", "s3tables:KMSKeyArn", NULL};

static const char *const own_keys[] = {"aws:*",  "athena:*", "calve:*",    "cloudwatch:*",
                                       "glue:*", "iam:*",    "kinesis:*",  "logs:*",
                                       "s3:*",   "sts:*",    "s3tables:*", NULL};

static const char *const caller_keys[] = {"aws:PrincipalAccount", "aws:PrincipalArn",
                                          "aws:PrincipalOrgID",   "aws:SourceAccount",
                                          "aws:SourceArn",        "aws:SourceVpc",
                                          "aws:SourceVpce",       "aws:userid",
                                          "aws:username",         NULL};

size_t policy_value_count(const json_t *values) {
    return json_is_array(values) ? json_array_size(values) : values != NULL;
}

const json_t *policy_value(const json_t *values, size_t index) {
    return json_is_array(values) ? json_array_get(values, index) : values;
}

static const char *value_text(const json_t *value, arena *mem) {
    return json_is_string(value) ? json_string_value(value) : doc_dump(mem, value);
}

// An operator's name taken apart: "ForAllValues:StringLikeIfExists".
typedef struct {
    const comparison *compares; // Null if the name is unknown.
    bool holds_when_absent;
} condition_operator;

static condition_operator read_operator(const char *text) {
    slice name = slice_text(text);
    bool is_for_all = slice_skip_prefix(&name, SLICE("ForAllValues:"));
    bool is_for_any = !is_for_all && slice_skip_prefix(&name, SLICE("ForAnyValue:"));
    bool is_optional = slice_ends_with(name, SLICE("IfExists"));
    if (is_optional)
        name.len -= strlen("IfExists");
    for (const comparison *c = comparisons; c < comparisons + COUNT_OF(comparisons); c++) {
        if (slice_is(name, c->name))
            return (condition_operator){c, is_for_all || is_optional ||
                                               (c->is_negated && !is_for_any)};
    }
    return (condition_operator){0};
}

// Dates count in seconds.
static bool read_quantity(operand_kind kind, const char *text, double *out) {
    char *end;
    *out = strtod(text, &end);
    if (*text && !*end)
        return isfinite(*out);
    SCOPED(buffer_release) buffer time = {0};
    buffer_format(&time, "%s%s", text, strpbrk(text, "Tt") ? "" : "T00:00:00Z");
    int64_t epoch_ms;
    if (kind != OF_DATE || !time_from_text(buffer_view(&time), TIME_RFC3339, &epoch_ms))
        return false;
    *out = (double)epoch_ms / SECOND_MS;
    return true;
}

typedef struct {
    uint8_t bytes[16]; // IPv4 is mapped into IPv6.
    uint64_t prefix_bits;
} network;

static bool read_network(const char *text, network *out) {
    SCOPED(buffer_release) buffer address = {0};
    slice suffix = slice_text(text);
    bool is_v4 = !strchr(text, ':');
    buffer_append_text(&address, is_v4 ? "::ffff:" : "");
    buffer_append(&address, slice_cut(&suffix, '/'));
    uint64_t width = is_v4 ? 32 : 128;
    uint64_t bits = width;
    if (strchr(text, '/') && (!slice_to_u64(suffix, &bits) || bits > width))
        return false;
    out->prefix_bits = 128 - width + bits;
    return inet_pton(AF_INET6, buffer_text(&address), out->bytes) == 1;
}

static bool is_in_network(const char *address_text, const char *network_text) {
    network address;
    network range;
    if (!read_network(address_text, &address) || !read_network(network_text, &range))
        return false;
    for (uint64_t bit = 0; bit < range.prefix_bits; bit++) {
        if ((address.bytes[bit / 8] ^ range.bytes[bit / 8]) & (0x80 >> (bit % 8)))
            return false;
    }
    return true;
}

static bool is_in_order(const comparison *c, const char *actual, const char *wanted) {
    double left;
    double right;
    if (!read_quantity(c->kind, actual, &left) || !read_quantity(c->kind, wanted, &right))
        return false;
    if (left == right)
        return c->orders & EQUAL;
    return c->orders & (left < right ? LESS : GREATER);
}

static bool value_matches(const comparison *c, const char *actual, const char *wanted,
                          const fact_source *variables) {
    switch (c->kind) {
    case OF_TEXT:
        return pattern_matches(wanted, actual, c->style, variables);
    case OF_NUMBER:
    case OF_DATE:
        return is_in_order(c, actual, wanted);
    case OF_ADDRESS:
        return is_in_network(actual, wanted);
    default:
        return pattern_matches(wanted, actual, MATCH_FOLDED, NULL);
    }
}

static bool key_holds(condition_operator op, const char *actual, const json_t *wanted,
                      const fact_source *variables) {
    if (op.compares->kind == OF_PRESENCE)
        actual = actual ? "false" : "true";
    if (!actual)
        return op.holds_when_absent;
    SCOPED(arena_release) arena mem = {0};
    bool any_matches = false;
    for (size_t i = 0; i < policy_value_count(wanted) && !any_matches; i++)
        any_matches = value_matches(op.compares, actual, value_text(policy_value(wanted, i), &mem),
                                    variables);
    return any_matches != op.compares->is_negated;
}

bool conditions_hold(const json_t *conditions, const fact_source *facts,
                     const fact_source *variables) {
    const char *name;
    json_t *keys;
    json_object_foreach ((json_t *)conditions, name, keys) {
        condition_operator op = read_operator(name);
        const char *key;
        json_t *wanted;
        json_object_foreach (keys, key, wanted) {
            if (!key_holds(op, facts->find(facts->context, key), wanted, variables))
                return false;
        }
    }
    return true;
}

status condition_check_key(const char *key, error *err) {
    if (!strchr(key, ':') ||
        (patterns_include(own_keys, key) && !patterns_include(known_keys, key)))
        return fail(err, ST_INVALID, "Calve cannot evaluate the condition key '%s'", key);
    return OK;
}

static status check_value(const comparison *c, const json_t *value, error *err) {
    if (json_is_object(value) || json_is_array(value) || json_is_null(value))
        return fail(err, ST_INVALID, "a value must be a string, a number or a boolean");
    SCOPED(arena_release) arena mem = {0};
    const char *text = value_text(value, &mem);
    double quantity;
    network range;
    bool is_readable;
    if (c->kind == OF_TEXT)
        return pattern_check_variables(text, condition_check_key, err);
    if (c->kind == OF_NUMBER || c->kind == OF_DATE)
        is_readable = read_quantity(c->kind, text, &quantity);
    else if (c->kind == OF_ADDRESS)
        is_readable = read_network(text, &range);
    else
        is_readable = patterns_include(TEXTS("true", "false"), text);
    return is_readable ? OK : fail(err, ST_INVALID, "%s cannot compare with '%s'", c->name, text);
}

static status check_keys(const comparison *c, json_t *keys, error *err) {
    if (json_object_size(keys) == 0)
        return fail(err, ST_INVALID, "it must be an object of keys and their values");
    const char *key;
    json_t *values;
    json_object_foreach (keys, key, values) {
        TRY(condition_check_key(key, err));
        for (size_t i = 0; i < policy_value_count(values); i++)
            TRY_IN(check_value(c, policy_value(values, i), err), err, "%s", key);
    }
    return OK;
}

status conditions_check(const json_t *conditions, error *err) {
    if (!json_is_object(conditions))
        return fail(err, ST_INVALID, "Condition must be an object");
    const char *name;
    json_t *keys;
    json_object_foreach ((json_t *)conditions, name, keys) {
        condition_operator op = read_operator(name);
        if (!op.compares)
            return fail(err, ST_INVALID, "Calve cannot evaluate the condition operator '%s'", name);
        TRY_IN(check_keys(op.compares, keys, err), err, "Condition %s", name);
    }
    return OK;
}

// A value must start with something fixed, and an ARN must fix its account.
static bool is_specific(const char *value) {
    if (!value || strstr(value, "${"))
        return false;
    if (!text_starts_with(value, "arn:"))
        return strcspn(value, "*?") > 0;
    slice rest = slice_text(value);
    for (int i = 0; i < 4; i++)
        slice_cut(&rest, ':');
    uint64_t account;
    return !strpbrk(value, "*?") || slice_to_u64(slice_cut(&rest, ':'), &account);
}

static bool all_are_specific(const json_t *values) {
    for (size_t i = 0; i < policy_value_count(values); i++) {
        if (!is_specific(json_string_value(policy_value(values, i))))
            return false;
    }
    return true;
}

bool conditions_fix_the_caller(const json_t *conditions) {
    const char *name;
    json_t *keys;
    json_object_foreach ((json_t *)conditions, name, keys) {
        condition_operator op = read_operator(name);
        if (op.compares->kind != OF_TEXT || op.compares->is_negated || op.holds_when_absent)
            continue;
        const char *key;
        json_t *values;
        json_object_foreach (keys, key, values) {
            if (patterns_include(caller_keys, key) && all_are_specific(values))
                return true;
        }
    }
    return false;
}
