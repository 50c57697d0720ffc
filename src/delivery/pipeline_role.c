#include "delivery/pipeline_role.h"

#include "access/identities.h"
#include "delivery/pipeline.h"
#include "delivery/remote.h"
#include "delivery/role.h"

#define POLICY_NAME "deliver"
#define TRUST_POLICY                                                                               \
    "{\"Version\":\"2012-10-17\",\"Statement\":[{\"Effect\":\"Allow\",\"Principal\":"              \
    "{\"Service\":\"" CHANNEL_SERVICE "\"},\"Action\":\"sts:AssumeRole\"}]}"

enum { SESSION_SECONDS = 3600 };

// `actions` are separated by spaces.
static json_t *allow(json_t *statements, const char *actions, const char *resource) {
    json_t *statement = doc_append_object(statements);
    doc_set_text(statement, "Effect", "Allow");
    json_t *listed = doc_set_array(statement, "Action");
    for (slice rest = slice_text(actions); rest.len;)
        doc_append(listed, doc_string(slice_cut(&rest, ' ')));
    doc_set_text(statement, "Resource", resource);
    return statement;
}

static void confine_to_table(json_t *statement, const channel_settings *s) {
    json_t *equal = doc_set_object(doc_set_object(statement, "Condition"), "StringEquals");
    doc_set_text(equal, "s3tables:namespace", s->namespace_name);
    doc_set_text(equal, "s3tables:tableName", s->table_name);
}

static void allow_table(json_t *statements, const channel_settings *s, arena *mem) {
    const char *bucket = s->table_bucket_arn;
    allow(statements, "s3tables:GetTableBucket s3tables:CreateNamespace", bucket);
    confine_to_table(allow(statements, "s3tables:CreateTable s3tables:TagResource", bucket), s);
    confine_to_table(allow(statements,
                           "s3tables:GetTable s3tables:GetTableMetadataLocation "
                           "s3tables:GetTableData s3tables:PutTableData "
                           "s3tables:UpdateTableMetadataLocation",
                           arena_format(mem, "%s/table/*", bucket)),
                     s);
}

static const char *policy_of(const delivery_dependencies *uses, const channel_settings *s,
                             const char *remote_name, arena *mem) {
    json_t *policy = doc_keep(mem, json_object());
    doc_set_text(policy, "Version", "2012-10-17");
    json_t *statements = doc_set_array(policy, "Statement");
    if (remote_name)
        allow(statements, "calve:UseDestination", remote_arn(uses->profile, remote_name, mem));
    else
        allow_table(statements, s, mem);
    if (s->outside)
        allow(statements, "calve:UseDestination", remote_arn(uses->profile, s->outside, mem));
    allow(statements, "s3:ListBucket", s->dead_letter_bucket.arn);
    allow(statements, "s3:PutObject",
          arena_format(mem, "%s/%s*", s->dead_letter_bucket.arn, s->error_prefix));
    if (s->schema_arn)
        allow(statements, "glue:GetSchemaVersion", s->schema_arn);
    return doc_dump(mem, policy);
}

status pipeline_role_create(const delivery_dependencies *uses, const channel_settings *s,
                            const char *remote_name, error *err) {
    SCOPED(arena_release) arena mem = {0};
    identity role = {
        .kind = IDENTITY_ROLE,
        .name = strrchr(s->role_arn, '/') + 1,
        .path = PIPELINE_ROLE_PATH,
        .description = arena_format(&mem, "Delivers the pipeline %s in %s", s->name, s->region),
        .trust_policy = TRUST_POLICY,
        .max_session_seconds = SESSION_SECONDS,
    };
    TRY(identities_create(uses->access, &role, NULL, &mem, err));
    return inline_policies_put(uses->access, &role, POLICY_NAME,
                               policy_of(uses, s, remote_name, &mem), err);
}

status pipeline_role_delete(const delivery_dependencies *uses, const char *role_arn, error *err) {
    SCOPED(arena_release) arena mem = {0};
    identity role;
    TRY(identities_find_role(uses->access, role_arn, &mem, &role, err));
    status emptied = inline_policies_delete(uses->access, &role, POLICY_NAME, err);
    if (emptied.code != ST_NOT_FOUND)
        TRY(emptied);
    return identities_delete(uses->access, &role, err);
}
