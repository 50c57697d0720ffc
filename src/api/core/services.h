/* services.h: the parts of a running server that handlers call. All outlive every call. */
#pragma once
#include "base/profile.h"
#include "base/runtime.h"

typedef struct {
    runtime *rt;
    const profile *profile;
    const char *advertised_url; // Null: tell clients the address that they used.
    bool is_insecure;           // --insecure
    _Atomic bool *is_draining;  // The server has been asked to stop.

    struct meta_store *meta;
    struct peers *peers;
    struct backing_store *backing; // Null without --store.
    struct object_store *objects;
    struct log_store *logs;
    struct access_control *access;
    struct telemetry *telemetry;
    struct stream_service *streams;
    struct bucket_service *buckets;
    struct registry_service *registry;
    struct catalog_service *catalog;
    struct destinations *destinations;
    struct delivery_service *delivery;
    struct maintenance_service *maintenance;
    struct query_service *queries;
    const struct price_list *prices;

    _Atomic int64_t *scanned_bytes; // Not null behind a query's gateway: S3 adds the data it sends.
} services;
