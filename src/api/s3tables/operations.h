/* operations.h: what the files of the S3 Tables API share. */
#pragma once
#include "api/s3tables/target.h"

#define BUCKET_PATH "/buckets/{tableBucketARN}"
#define TABLE_PATH "/tables/{tableBucketARN}/{namespace}/{name}"

extern const api_operation table_bucket_operations[];
extern const api_operation namespace_operations[];
extern const api_operation table_operations[];
extern const api_operation table_setting_operations[];
extern const api_operation table_policy_operations[];
extern const api_operation table_maintenance_operations[];
extern const api_operation unsupported_table_operations[];

// Members of CreateTableBucket and CreateTable.
extern const shape encryption_members[];
extern const shape storage_class_members[];
extern const shape tag_value;

// Refuses the "encryptionConfiguration" and "storageClassConfiguration" that Calve cannot deliver.
MUST_USE status check_storage_settings(const json_t *input, error *err);

// The tags of a resource being created, or null, if the caller may set them.
MUST_USE status initial_tags(api_call *call, const json_t **out, error *err);

// A listing's page, from "prefix", "continuationToken" and its own limit's key, and its next token.
typedef struct {
    page_request request;
    const char *scope;
} listing;

MUST_USE status listing_start(api_call *call, const char *limit_key, listing *out, error *err);
void listing_finish(api_call *call, const listing *l, const char *next);

// CreateTable's "metadata" as the REST specification's CreateTableRequest, held by `mem`.
extern const shape table_metadata_members[];
MUST_USE status table_definition_from_input(const json_t *metadata, arena *mem, const json_t **out,
                                            error *err);
