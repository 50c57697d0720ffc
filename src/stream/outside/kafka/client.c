#include "stream/outside/kafka/client.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <stdio.h>

#define FETCH_BYTES "131072"

enum {
    FIRST_WAIT_MS = 250,
    LONGEST_WAIT_MS = 3000,
    RETRY_MS = 100,
    CLOSING_MS = 3000,
    REPEAT_MS = 40000, // librdkafka keeps quiet about an error that it reported in the last 30 s.
    MAX_PARTITIONS = 10000,
};

typedef struct {
    const char *name;
    const char *value; // Null: left alone.
} property;

static const property fixed_properties[] = {
    {"client.id", "calve"},
    {"isolation.level", "read_committed"},
    {"enable.partition.eof", "true"},
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"auto.offset.reset", "error"},
    {"allow.auto.create.topics", "false"},
    {"check.crcs", "true"},
    {"ssl.endpoint.identification.algorithm", "https"},
    {"socket.keepalive.enable", "true"},
    {"socket.nagle.disable", "true"},
    {"log.connection.close", "false"},
    {"fetch.wait.max.ms", "10"}, // Only records that are known to be there are fetched.
    {"fetch.error.backoff.ms", "100"},

    // A fetch is unpacked all at once, so it is small. Its first batch comes whole, even if larger.
    {"fetch.max.bytes", FETCH_BYTES},
    {"max.partition.fetch.bytes", FETCH_BYTES},
    {"message.max.bytes", FETCH_BYTES},
    {"receive.message.max.bytes", "67108864"},
    {"queued.max.messages.kbytes", "1024"},
    {"queued.min.messages", "5000"},
};

static bool may_still_hold(const kafka_client *client) {
    return monotonic_ms() < client->complaint_holds_until_ms;
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *context) {
    (void)handle;
    kafka_client *client = context;
    bool is_summary = code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
    client->is_shut_out |= is_summary || code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
    client->has_complained = true;
    if (!is_summary)
        client->complaint_holds_until_ms = monotonic_ms() + REPEAT_MS;
    if (!is_summary || !may_still_hold(client))
        snprintf(client->complaint, sizeof client->complaint, "%s", reason);
}

static bool is_shut_out(kafka_client *client) {
    client->lib.poll(client->handle, 0);
    return client->is_shut_out;
}

static void forget_complaints(kafka_client *client) {
    client->lib.poll(client->handle, 0);
    client->is_shut_out = false;
    client->has_complained = false;
}

// librdkafka ends with "(after 3ms in state CONNECT)", which would make each try a new reason.
status kafka_fail(kafka_client *client, const char *fallback, error *err) {
    client->lib.poll(client->handle, 0);
    slice reason = slice_text(client->has_complained ? client->complaint : fallback);
    reason = slice_take(reason, slice_find(reason, SLICE(" (after ")));
    return fail(err, ST_UNAVAILABLE, "Cannot read the topic %s at %s: %.*s", client->address->topic,
                client->address->brokers, SLICE_ARG(reason));
}

status kafka_fail_for_silence(kafka_client *client, const char *fallback, error *err) {
    client->has_complained |= may_still_hold(client);
    return kafka_fail(client, fallback, err);
}

// Opening

static status set_properties(const kafka_library *lib, rd_kafka_conf_t *conf,
                             const property *properties, size_t count, error *err) {
    for (const property *p = properties; p < properties + count; p++) {
        char reason[256];
        if (p->value &&
            lib->conf_set(conf, p->name, p->value, reason, sizeof reason) != RD_KAFKA_CONF_OK)
            return fail(err, ST_UNSUPPORTED, "This system's librdkafka refuses %s: %s", p->name,
                        reason);
    }
    return OK;
}

static const char *protocol_of(const json_t *settings) {
    bool has_tls = doc_text(settings, "kafka-tls") != NULL;
    if (doc_text(settings, "sasl-mechanism"))
        return has_tls ? "sasl_ssl" : "sasl_plaintext";
    return has_tls ? "ssl" : "plaintext";
}

static status configure(kafka_client *client, rd_kafka_conf_t *conf, const json_t *settings,
                        error *err) {
    const kafka_library *lib = &client->lib;
    const property chosen[] = {
        {"bootstrap.servers", client->address->brokers},
        {"security.protocol", protocol_of(settings)},
        {"ssl.ca.pem", doc_text(settings, "kafka-ca")},
        {"ssl.certificate.pem", doc_text(settings, "kafka-certificate")},
        {"ssl.key.pem", doc_text(settings, "kafka-key")},
        {"sasl.mechanism", doc_text(settings, "sasl-mechanism")},
        {"sasl.username", doc_text(settings, "sasl-username")},
        {"sasl.password", doc_text(settings, "sasl-password")},
    };
    lib->conf_set_opaque(conf, client);
    lib->conf_set_error_cb(conf, on_error);
    lib->conf_set_log_cb(conf, NULL);
    TRY(set_properties(lib, conf, fixed_properties, COUNT_OF(fixed_properties), err));
    return set_properties(lib, conf, chosen, COUNT_OF(chosen), err);
}

static status make_handle(kafka_client *client, const json_t *settings, error *err) {
    rd_kafka_conf_t *conf = client->lib.conf_new();
    status result = configure(client, conf, settings, err);
    char reason[512];
    if (succeeded(result)) {
        client->handle = client->lib.new(RD_KAFKA_CONSUMER, conf, reason, sizeof reason);
        if (client->handle)
            return OK; // It has taken the configuration.
        result = fail(err, ST_UNAVAILABLE, "The Kafka client cannot start: %s", reason);
    }
    client->lib.conf_destroy(conf);
    return result;
}

status kafka_client_open(kafka_client *client, const session_request *request, error *err) {
    const kafka_library *lib = &client->lib;
    client->request = request;
    client->address = &request->address;
    TRY(kafka_library_load(&client->lib, err));
    TRY(make_handle(client, request->settings, err));
    client->topic = lib->topic_new(client->handle, client->address->topic, NULL);
    if (!client->topic)
        return kafka_fail(client, lib->err2str(lib->last_error()), err);
    size_t count;
    TRY(kafka_count_partitions(client, &count, err));
    char *id = lib->clusterid(client->handle, 0);
    client->cluster_id = memory_copy_text(id ?: "");
    lib->mem_free(client->handle, id);
    return OK;
}

typedef struct {
    void (*destroy)(rd_kafka_t *handle);
    rd_kafka_t *handle;
} disposal;

static void dispose(void *argument) {
    SCOPED(memory_release) disposal *d = argument;
    d->destroy(d->handle);
}

// Version 2.0 of librdkafka never returns from destroying a handle whose topic was deleted, and any
// version waits for a name server. Idle threads that are left behind cost less than a hung channel.
static void destroy_or_abandon(const kafka_client *client) {
    disposal *d = NEW(disposal);
    *d = (disposal){client->lib.destroy, client->handle};
    thread destroyer;
    thread_start(&destroyer, "kafka-close", dispose, d);
    struct timespec deadline = {(system_time_ms() + CLOSING_MS) / SECOND_MS};
    if (pthread_timedjoin_np(destroyer.inner, NULL, &deadline) != 0)
        pthread_detach(destroyer.inner);
}

void kafka_client_close(kafka_client *client) {
    if (client->topic)
        client->lib.topic_destroy(client->topic);
    if (client->handle)
        destroy_or_abandon(client);
    memory_free(client->cluster_id);
}

// Asking

typedef rd_kafka_resp_err_t (*question)(kafka_client *client, void *context, int wait_ms);

static bool is_lasting(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
           code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
}

// librdkafka sits out the whole of a wait even when no broker will have it, so waits start short.
static status ask(kafka_client *client, question attempt, void *context, error *err) {
    int64_t deadline_ms = monotonic_ms() + SESSION_PATIENCE_MS;
    int64_t wait_ms = FIRST_WAIT_MS;
    rd_kafka_resp_err_t code;
    while ((code = attempt(client, context, (int)wait_ms))) {
        if (session_is_cancelled(client->request))
            return fail(err, ST_CANCELLED, "The channel is stopping.");
        wait_ms = MIN(MIN(2 * wait_ms, LONGEST_WAIT_MS), deadline_ms - monotonic_ms());
        if (is_lasting(code) || is_shut_out(client) || wait_ms <= 0)
            break;
        sleep_ms(RETRY_MS);
    }
    if (!code || is_lasting(code))
        forget_complaints(client);
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return fail(err, ST_NOT_FOUND, "There is no topic %s at %s.", client->address->topic,
                    client->address->brokers);
    if (code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT)
        return kafka_fail_for_silence(client, "no broker answers", err);
    return code ? kafka_fail(client, client->lib.err2str(code), err) : OK;
}

static rd_kafka_resp_err_t ask_for_partitions(kafka_client *client, void *context, int wait_ms) {
    const struct rd_kafka_metadata *answer;
    rd_kafka_resp_err_t code =
        client->lib.metadata(client->handle, false, client->topic, &answer, wait_ms);
    if (code)
        return code;
    code = answer->topic_cnt == 1 ? answer->topics->err : RD_KAFKA_RESP_ERR__BAD_MSG;
    if (!code)
        *(size_t *)context = (size_t)answer->topics->partition_cnt;
    client->lib.metadata_destroy(answer);
    return code;
}

status kafka_count_partitions(kafka_client *client, size_t *out, error *err) {
    TRY(ask(client, ask_for_partitions, out, err));
    if (*out == 0 || *out > MAX_PARTITIONS)
        return fail(err, ST_LIMIT, "The topic %s has %zu partitions. Calve reads 1 to %d.",
                    client->address->topic, *out, MAX_PARTITIONS);
    return OK;
}

typedef struct {
    int64_t wanted; // A time, or one of librdkafka's logical offsets.
    size_t first;
    size_t count;
    int64_t *offsets; // Of all partitions.
} offsets_question;

static rd_kafka_resp_err_t ask_for_offsets(kafka_client *client, void *context, int wait_ms) {
    const offsets_question *q = context;
    const kafka_library *lib = &client->lib;
    rd_kafka_topic_partition_list_t *list = lib->topic_partition_list_new((int)q->count);
    for (size_t i = q->first; i < q->first + q->count; i++)
        lib->topic_partition_list_add(list, client->address->topic, (int32_t)i)->offset = q->wanted;
    rd_kafka_resp_err_t code = lib->offsets_for_times(client->handle, list, wait_ms);
    for (int i = 0; i < list->cnt && !code; i++) {
        const rd_kafka_topic_partition_t *found = &list->elems[i];
        code = found->err;
        if (!code && q->wanted < 0 && found->offset < 0) // No leader has answered for it.
            code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
        q->offsets[found->partition] = found->offset;
    }
    lib->topic_partition_list_destroy(list);
    size_t count;
    if (code) // A leader may have moved, and only this makes librdkafka find out.
        ask_for_partitions(client, &count, FIRST_WAIT_MS);
    // The topic is known to be there, so a broker has yet to learn of a new partition.
    return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ? RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION
                                                           : code;
}

status kafka_find_offsets(kafka_client *client, int64_t time_ms, size_t count, int64_t *offsets,
                          error *err) {
    offsets_question q = {.wanted = MAX(time_ms, 0), .offsets = offsets};
    if (time_ms == SOURCE_OLDEST)
        q.wanted = RD_KAFKA_OFFSET_BEGINNING;
    if (time_ms == SOURCE_LATEST)
        q.wanted = RD_KAFKA_OFFSET_END;
    for (; q.first < count; q.first += q.count) {
        q.count = MIN(count - q.first, PARTITIONS_AT_ONCE);
        TRY(ask(client, ask_for_offsets, &q, err));
    }
    return OK;
}
