#include "access/builtin_policies.h"

#include "base/digest.h"
#include "base/document.h"
#include "base/encoding.h"

typedef struct {
    const char *name;
    const char *actions; // Allowed on every resource; separated by spaces.
} builtin_policy;

#define KINESIS_READS "kinesis:Get* kinesis:List* kinesis:Describe* kinesis:SubscribeToShard"
#define S3_READS "s3:Get* s3:List*"
#define TABLE_READS "s3tables:Get* s3tables:List*"
#define IAM_READS "iam:Get* iam:List*"
#define MONITORING_READS                                                                           \
    "cloudwatch:Get* cloudwatch:List* calve:GetMetrics calve:GetChannelProgress"
#define LOG_READS "logs:Get* logs:Describe* logs:FilterLogEvents"
#define REGISTRY_READS                                                                             \
    "glue:GetRegistry glue:ListRegistries glue:GetSchema* glue:ListSchema* glue:GetTags"           \
    " glue:CheckSchemaVersionValidity glue:QuerySchemaVersionMetadata"

static const builtin_policy builtins[] = {
    {"AdministratorAccess", "*"},
    {"ReadOnlyAccess",
     KINESIS_READS " " S3_READS " " TABLE_READS " " IAM_READS " " MONITORING_READS " " LOG_READS
                   " " REGISTRY_READS " glue:Get* athena:Get* athena:BatchGet* athena:List*"
                   " calve:Get* calve:List*"},
    {"AmazonKinesisFullAccess", "kinesis:*"},
    {"AmazonKinesisReadOnlyAccess", KINESIS_READS},
    {"AmazonS3FullAccess", "s3:*"},
    {"AmazonS3ReadOnlyAccess", S3_READS},
    {"AmazonS3TablesFullAccess", "s3tables:*"},
    {"AmazonS3TablesReadOnlyAccess", TABLE_READS},
    {"AWSGlueSchemaRegistryFullAccess",
     "glue:*Registry glue:ListRegistries glue:*Schema* glue:GetTags glue:TagResource"
     " glue:UntagResource"},
    {"AWSGlueSchemaRegistryReadonlyAccess", REGISTRY_READS},
    {"AmazonAthenaFullAccess", "athena:* glue:*Catalog* glue:*Database* glue:*Table*"},
    {"CloudWatchFullAccess", "cloudwatch:* logs:* " MONITORING_READS},
    {"CloudWatchReadOnlyAccess", MONITORING_READS " " LOG_READS},
    {"CloudWatchLogsFullAccess", "logs:*"},
    {"CloudWatchLogsReadOnlyAccess", LOG_READS},
    {"IAMFullAccess", "iam:*"},
    {"IAMReadOnlyAccess", IAM_READS},
};

static const char *document_of(const builtin_policy *policy, arena *mem) {
    json_t *document = doc_keep(mem, json_object());
    doc_set_text(document, "Version", "2012-10-17");
    json_t *statement = doc_append_object(doc_set_array(document, "Statement"));
    doc_set_text(statement, "Effect", "Allow");
    json_t *actions = doc_set_array(statement, "Action");
    for (slice rest = slice_text(policy->actions); rest.len;)
        doc_append(actions, doc_string(slice_cut(&rest, ' ')));
    doc_set_text(statement, "Resource", "*");
    return doc_dump(mem, document);
}

// Made from the name, so it is the same at every start.
static const char *id_of(const builtin_policy *policy, arena *mem) {
    digest hash = digest_of(DIGEST_SHA256, slice_text(policy->name));
    char suffix[17];
    hex_write(suffix, slice_take(digest_view(&hash), 8));
    return arena_format(mem, "ANPA%s", suffix);
}

status builtin_policies_install(meta_txn *txn, int64_t now_ms, error *err) {
    SCOPED(arena_release) arena mem = {0};
    for (const builtin_policy *policy = builtins; policy < builtins + COUNT_OF(builtins);
         policy++) {
        const char *id = id_of(policy, &mem);
        TRY(meta_run(txn,
                     SQL("INSERT INTO iam_policies (id, owner, folded_name, name, path,"
                         " default_version, last_version, created_ms)"
                         " VALUES ($1, 'aws', lower($2), $2, '/', 1, 1, $3)"
                         " ON CONFLICT (id) DO NOTHING",
                         id, policy->name, now_ms),
                     err));
        TRY(meta_run(
            txn,
            SQL("INSERT INTO iam_policy_versions (policy_id, version, document, created_ms)"
                " VALUES ($1, 1, $2, $3) ON CONFLICT (policy_id, version)"
                " DO UPDATE SET document = $2 WHERE iam_policy_versions.document <> $2",
                id, document_of(policy, &mem), now_ms),
            err));
    }
    return OK;
}
