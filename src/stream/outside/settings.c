#include "stream/outside/settings.h"

#include "base/arn.h"
#include "net/http/client.h"

#define KAFKA_NAMES                                                                                \
    "kafka-tls", "kafka-ca", "kafka-certificate", "kafka-key", "sasl-mechanism", "sasl-username",  \
        "sasl-password"
#define KINESIS_NAMES "endpoint", "access-key-id", "secret-access-key", "session-token"

enum { MAX_NAME_LENGTH = 249 };

const char *const outside_setting_names[] = {"source", KAFKA_NAMES, KINESIS_NAMES, NULL};

static bool is_pem(const char *name) {
    return text_index(TEXTS("kafka-ca", "kafka-certificate", "kafka-key"), name) >= 0;
}

// The file of a certificate often holds its key as well.
bool outside_setting_is_secret(const char *name) {
    return is_pem(name) ||
           text_index(TEXTS("sasl-password", "secret-access-key", "session-token"), name) >= 0;
}

static bool is_name(slice text, const char *punctuation) {
    for (size_t i = 0; i < text.len; i++) {
        if (!ascii_is_alnum(text.ptr[i]) && !strchr(punctuation, text.ptr[i]))
            return false;
    }
    return text.len > 0 && text.len <= MAX_NAME_LENGTH;
}

static bool is_broker(slice text) {
    bool is_ipv6 = slice_skip_prefix(&text, SLICE("["));
    size_t host_end = slice_find_byte(text, is_ipv6 ? ']' : ':');
    if (!is_name(slice_take(text, host_end), is_ipv6 ? ":." : "._-"))
        return false;
    if (host_end == SLICE_NONE)
        return !is_ipv6;
    slice rest = slice_drop(text, host_end + is_ipv6);
    uint64_t port;
    return !rest.len || (slice_skip_prefix(&rest, SLICE(":")) && slice_to_u64(rest, &port) &&
                         port > 0 && port <= UINT16_MAX);
}

static bool parse_kafka(slice rest, arena *mem, outside_address *out) {
    slice brokers = slice_cut(&rest, '/');
    *out = (outside_address){.brokers = arena_text(mem, brokers), .topic = arena_text(mem, rest)};
    do {
        if (!is_broker(slice_cut(&brokers, ',')))
            return false;
    } while (brokers.len);
    return is_name(rest, "._-");
}

static bool parse_kinesis(const char *text, arena *mem, outside_address *out) {
    arn parts;
    if (!arn_parse(text, mem, &parts) || !text_equal(parts.service, "kinesis"))
        return false;
    slice stream = slice_text(parts.resource);
    if (!slice_skip_prefix(&stream, SLICE("stream/")))
        return false;
    *out = (outside_address){.region = parts.region, .stream = arena_text(mem, stream)};
    return is_name(stream, "._-") && is_name(slice_text(parts.region), "-");
}

// The text is not quoted, since it may have been given a password in the manner of other URLs.
status outside_address_parse(const char *text, arena *mem, outside_address *out, error *err) {
    slice rest = slice_text(text);
    if (slice_skip_prefix(&rest, SLICE("kafka://")) ? parse_kafka(rest, mem, out)
                                                    : text && parse_kinesis(text, mem, out))
        return OK;
    return fail(err, ST_INVALID,
                "A source is kafka://HOST:PORT[,HOST:PORT...]/TOPIC, or a Kinesis stream's ARN, "
                "which looks like arn:aws:kinesis:us-east-1:123456789012:stream/NAME.");
}

static status check_value(const char *name, const char *value, error *err) {
    if (!value || !*value)
        return fail(err, ST_INVALID, "%s must be text, and not empty", name);
    if (is_pem(name) && !strstr(value, "-----BEGIN "))
        return fail(err, ST_INVALID, "%s must be in the PEM format", name);
    for (const char *c = value; *c && !is_pem(name); c++) {
        if ((uint8_t)*c < ' ')
            return fail(err, ST_INVALID, "%s must not hold a control character", name);
    }
    if (text_equal(name, "kafka-tls") && !text_equal(value, "true"))
        return fail(err, ST_INVALID, "kafka-tls must be true, or left out");
    if (text_equal(name, "sasl-mechanism") &&
        text_index(TEXTS("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"), value) < 0)
        return fail(err, ST_INVALID,
                    "sasl-mechanism must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512");
    SCOPED(arena_release) arena mem = {0};
    http_url url;
    if (text_equal(name, "endpoint"))
        TRY_IN(http_url_parse(value, &mem, &url, err), err, "%s", name);
    return OK;
}

static status check_companions(const json_t *settings, error *err) {
    static const struct {
        const char *name;
        const char *needs;
    } rules[] = {
        {"kafka-ca", "kafka-tls"},
        {"kafka-certificate", "kafka-tls"},
        {"kafka-certificate", "kafka-key"},
        {"kafka-key", "kafka-certificate"},
        {"sasl-mechanism", "sasl-username"},
        {"sasl-username", "sasl-password"},
        {"sasl-password", "sasl-mechanism"},
        {"endpoint", "access-key-id"}, // The server's own keys go nowhere but to AWS.
        {"access-key-id", "secret-access-key"},
        {"secret-access-key", "access-key-id"},
        {"session-token", "access-key-id"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (doc_text(settings, rules[i].name) && !doc_text(settings, rules[i].needs))
            return fail(err, ST_INVALID, "%s goes together with %s", rules[i].name, rules[i].needs);
    }
    return OK;
}

status outside_check_settings(const json_t *settings, error *err) {
    SCOPED(arena_release) arena mem = {0};
    outside_address address;
    TRY(outside_address_parse(doc_text(settings, "source"), &mem, &address, err));
    const char *const *known =
        address.topic ? TEXTS("source", KAFKA_NAMES) : TEXTS("source", KINESIS_NAMES);
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)settings, name, value) {
        if (text_index(known, name) < 0)
            return fail(err, ST_INVALID, "a %s source has no setting \"%s\"",
                        address.topic ? "Kafka" : "Kinesis", name);
        TRY(check_value(name, json_string_value(value), err));
    }
    return check_companions(settings, err);
}

status outside_check_change(const json_t *before, const json_t *after, const json_t *changes,
                            error *err) {
    if (!text_equal(doc_text(before, "source"), doc_text(after, "source")))
        return fail(err, ST_INVALID,
                    "A source cannot move. Delete its pipeline and make it again: it resumes.");
    bool is_password_kept = doc_text(after, "sasl-password") && !doc_text(changes, "sasl-password");
    for (const char *const *name = TEXTS("kafka-tls", "kafka-ca", "sasl-mechanism"); *name;
         name++) {
        if (is_password_kept && !text_equal(doc_text(before, *name), doc_text(after, *name)))
            return fail(err, ST_INVALID, "Give sasl-password again: %s decides who can read it.",
                        *name);
    }
    return outside_check_settings(after, err);
}
