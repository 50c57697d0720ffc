/* library.h: librdkafka, loaded when it is first needed. */
#pragma once
#include "base/shared_library.h"

#include <librdkafka/rdkafka.h>

#define KAFKA_FUNCTIONS(X)                                                                         \
    X(rd_kafka_, conf_new)                                                                         \
    X(rd_kafka_, conf_destroy)                                                                     \
    X(rd_kafka_, conf_set)                                                                         \
    X(rd_kafka_, conf_set_opaque)                                                                  \
    X(rd_kafka_, conf_set_error_cb)                                                                \
    X(rd_kafka_, conf_set_log_cb)                                                                  \
    X(rd_kafka_, new)                                                                              \
    X(rd_kafka_, destroy)                                                                          \
    X(rd_kafka_, poll)                                                                             \
    X(rd_kafka_, err2str)                                                                          \
    X(rd_kafka_, last_error)                                                                       \
    X(rd_kafka_, clusterid)                                                                        \
    X(rd_kafka_, mem_free)                                                                         \
    X(rd_kafka_, topic_new)                                                                        \
    X(rd_kafka_, topic_destroy)                                                                    \
    X(rd_kafka_, metadata)                                                                         \
    X(rd_kafka_, metadata_destroy)                                                                 \
    X(rd_kafka_, topic_partition_list_new)                                                         \
    X(rd_kafka_, topic_partition_list_add)                                                         \
    X(rd_kafka_, topic_partition_list_destroy)                                                     \
    X(rd_kafka_, offsets_for_times)                                                                \
    X(rd_kafka_, queue_new)                                                                        \
    X(rd_kafka_, queue_destroy)                                                                    \
    X(rd_kafka_, consume_start_queue)                                                              \
    X(rd_kafka_, consume_stop)                                                                     \
    X(rd_kafka_, consume_queue)                                                                    \
    X(rd_kafka_, message_errstr)                                                                   \
    X(rd_kafka_, message_timestamp)                                                                \
    X(rd_kafka_, message_destroy)

typedef struct {
    KAFKA_FUNCTIONS(LIBRARY_MEMBER)
} kafka_library;

MUST_USE static inline status kafka_library_load(kafka_library *out, error *err) {
    const library_function functions[] = {KAFKA_FUNCTIONS(LIBRARY_FUNCTION_IN_OUT){0}};
    return shared_library_load("librdkafka.so.1",
                               "reading from Kafka needs librdkafka (the package librdkafka1)",
                               functions, err);
}
