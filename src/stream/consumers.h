/* consumers.h: a stream's registered consumers, and their subscriptions to its shards.
 *
 * Promise   Consumers are durable. A consumer has at most one live subscription to a shard.
 * Threads   Any.
 */
#pragma once
#include "stream/streams.h"

typedef struct {
    const char *name;
    const char *arn;
    int64_t created_ms;
} consumer;

typedef VEC(consumer) consumer_vec;

MUST_USE status consumer_register(stream *s, const char *name, const json_t *tags, arena *mem,
                                  consumer *out, error *err);
// By ARN, or by name if that is null. If both are given they must agree.
MUST_USE status consumer_find(stream *s, const char *consumer_arn, const char *name, arena *mem,
                              consumer *out, error *err);
MUST_USE status consumer_deregister(stream *s, const consumer *which, error *err);
MUST_USE status consumers_list(stream *s, arena *mem, consumer_vec *out, error *err); // By name.

typedef struct subscription subscription;

// Ends the consumer's earlier subscription to the shard, if any. Under a strict profile, one made
// within five seconds of that ends too. It borrows the stream's handle and the consumer.
MUST_USE status subscription_open(stream *s, const consumer *who, uint32_t shard_number,
                                  subscription **out, error *err);

// From now on calls `wake`, under a lock, when there may be records or the subscription has ended.
void subscription_watch(subscription *sub, void (*wake)(void *context), void *context);

// Why it has ended, if it has: ST_IN_USE for a newer subscription, or ST_NOT_FOUND.
MUST_USE status subscription_check(subscription *sub, error *err);
void subscription_close(subscription **sub);
