#include "delivery/options.h"

#include "stream/source.h"

enum {
    FOR_BUCKETS = 1 << DESTINATION_BUCKET,
    FOR_TABLES = 1 << DESTINATION_TABLE,
};

// A value that must be `described` is checked against what it names when the channel is admitted.
typedef struct {
    const char *key;
    unsigned kinds;
    const char *choices[3];
    const char *described; // In place of choices.
    bool suits_strict_aws; // It chooses something that AWS leaves unsaid.
} option_rule;

static const option_rule option_rules[] = {
    {OPTION_DELIMITER, FOR_BUCKETS, {"newline", "none"}, .suits_strict_aws = true},
    {OPTION_DESTINATION, FOR_BUCKETS | FOR_TABLES, .described = "a destination's name"},
    {OPTION_FORMAT_VERSION, FOR_TABLES, {"2", "3"}},
    {OPTION_SCHEMA, FOR_TABLES, {"fixed", "evolve"}},
    {OPTION_SORT, FOR_TABLES, .described = "a list of columns"},
    {OPTION_START, FOR_BUCKETS | FOR_TABLES,
     .described = "latest, oldest, resume, resume-with-gap or an RFC 3339 time"},
    {OPTION_TABLE, FOR_TABLES, {"managed", "shared"}},
};

static bool option_takes(const option_rule *rule, const char *value) {
    int64_t time_ms;
    if (text_equal(rule->key, OPTION_START))
        return text_equal(value, "resume") || text_equal(value, "resume-with-gap") ||
               source_time_parse(value, &time_ms);
    return rule->described ? slice_trim(slice_text(value)).len > 0
                           : text_index(rule->choices, value) >= 0;
}

static status option_check(const option_rule *rule, const char *value, destination_kind kind,
                           const profile *account, error *err) {
    if (account->strict_aws && !rule->suits_strict_aws)
        return refuse(err, "The tag %s has no effect on AWS, so --strict-aws refuses it.",
                      rule->key);
    destination_kind other = kind == DESTINATION_TABLE ? DESTINATION_BUCKET : DESTINATION_TABLE;
    if (!(rule->kinds & 1u << kind))
        return refuse(err, "The tag %s is only for channels with destination type %s.", rule->key,
                      destination_kind_names[other]);
    if (option_takes(rule, value))
        return OK;
    if (rule->described)
        return refuse(err, "The tag %s must be %s, not '%s'.", rule->key, rule->described, value);
    return refuse(err, "The tag %s must be %s or %s, not '%s'.", rule->key, rule->choices[0],
                  rule->choices[1], value);
}

static status option_find(const char *key, const option_rule **out, error *err) {
    SCOPED(buffer_release) buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(option_rules); i++) {
        *out = &option_rules[i];
        if (text_equal(key, option_rules[i].key))
            return OK;
        buffer_format(&known, "%s%s", i ? ", " : "", option_rules[i].key);
    }
    return refuse(err, "The tag %s is unknown. Calve's channel tags are: %s.", key,
                  buffer_text(&known));
}

status settings_take_options(channel_settings *s, const json_t *tags, const profile *account,
                             arena *mem, error *err) {
    s->options = doc_keep(mem, json_object());
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)tags, key, value) {
        slice start = slice_take(slice_text(key), strlen(OPTION_PREFIX));
        if (!slice_equal_folded(start, SLICE(OPTION_PREFIX)))
            continue;
        const option_rule *rule;
        TRY(option_find(key, &rule, err));
        TRY(option_check(rule, json_string_value(value), s->kind, account, err));
        doc_set(s->options, key, json_incref(value));
    }
    return OK;
}

int64_t settings_start_ms(const channel_settings *s) {
    int64_t time_ms;
    bool is_time = source_time_parse(doc_text_or(s->options, OPTION_START, "latest"), &time_ms);
    return is_time ? time_ms : SOURCE_LATEST;
}
