// Making, listing and deleting pipelines.
#include "api/admin/channels.h"
#include "base/arn.h"
#include "delivery/options.h"
#include "delivery/pipeline.h"

static void describe(api_call *call, const channel *c, json_t *into) {
    const channel_settings *s = &c->settings;
    admin_describe_channel(call, c, into);
    doc_set_text(into, "table", admin_channel_target(c, call->mem));
    doc_set_text(into, "destination", settings_remote(s));
    doc_set_text(into, "schemaArn", s->schema_arn);
    doc_set_text(into, "roleArn", s->role_arn);
    doc_set(into, "options", json_incref(s->options));
}

static const shape create_input[] = {
    {"name", SHAPE_STRING, .required = true, .max = 56, .pattern = "[a-zA-Z0-9][a-zA-Z0-9_.-]*"},
    ADMIN_REGION_RULE,
    {"from", SHAPE_STRING, .min = 1, .max = 2048, .is_private = true},
    {"fromSettings", SHAPE_MAP, .max = 50, .is_private = true,
     .item = &(const shape){.type = SHAPE_STRING, .max = 65536, .is_private = true}},
    {"table", SHAPE_STRING, .min = 1, .max = 600},
    {"schema", SHAPE_STRING, .min = 1, .max = 170000, .is_private = true},
    {"partition", SHAPE_STRING, .min = 1, .max = 2048},
    {"freshnessSeconds", SHAPE_INT, .min = 1},
    {"tags", SHAPE_MAP, .max = 50, .item = &(const shape){.type = SHAPE_STRING, .max = 256}},
    {0},
};

static status locate_stream(api_call *call, error *err) {
    (void)err;
    call->resource.arn = arn_format(call->mem, "kinesis", admin_region(call), call->account,
                                    "stream/%s", doc_text(call->input, "name"));
    return OK;
}

static status create_pipeline(api_call *call, error *err) {
    pipeline_request request = {
        .region = admin_region(call),
        .name = doc_text(call->input, "name"),
        .from = doc_text(call->input, "from"),
        .from_settings = doc_get(call->input, "fromSettings"),
        .table = doc_text(call->input, "table"),
        .schema_text = doc_text(call->input, "schema"),
        .partition = doc_text(call->input, "partition"),
        .freshness_seconds = doc_int(call->input, "freshnessSeconds", 0),
        .tags = doc_get(call->input, "tags"),
    };
    caller_rights caller = admin_caller(call);
    channel made;
    TRY(pipeline_create(call->services->delivery, &caller, &request, call->mem, &made, err));
    describe(call, &made, call->output);
    return OK;
}

static const shape list_input[] = {ADMIN_REGION_RULE, {0}};

static status locate_streams(api_call *call, error *err) {
    (void)err;
    call->resource.arn =
        arn_format(call->mem, "kinesis", admin_region(call), call->account, "stream/*");
    return OK;
}

static status list_pipelines(api_call *call, error *err) {
    channel_vec all;
    TRY(delivery_list(call->services->delivery, admin_region(call), "", INT64_MAX, call->mem, &all,
                      err));
    json_t *list = doc_set_array(call->output, "pipelines");
    VEC_EACH (c, &all) {
        if (channel_is_pipeline(c))
            describe(call, c, doc_append_object(list));
    }
    return OK;
}

static const shape delete_input[] = {
    ADMIN_CHANNEL_RULE,
    ADMIN_REGION_RULE,
    {"withStream", SHAPE_BOOL},
    {0},
};

static status delete_pipeline(api_call *call, error *err) {
    const channel *c;
    TRY(admin_located_channel(call, &c, err));
    if (!channel_is_pipeline(c))
        return fail(err, ST_INVALID, "Channel %s is not a pipeline. Use DeleteChannel.",
                    c->settings.name);
    describe(call, c, call->output);
    caller_rights caller = admin_caller(call);
    return pipeline_delete(call->services->delivery, &caller, c,
                           doc_bool(call->input, "withStream", false), err);
}

const api_operation admin_pipeline_operations[] = {
    {"CreatePipeline", "kinesis:CreateChannel", "POST", "/_calve/v1/pipelines",
     .input = create_input, .locate = locate_stream, .run = create_pipeline},
    {"ListPipelines", "kinesis:ListChannels", "GET", "/_calve/v1/pipelines", .input = list_input,
     .locate = locate_streams, .run = list_pipelines},
    {"DeletePipeline", "kinesis:DeleteChannel", "DELETE", "/_calve/v1/pipelines/{channel}",
     .input = delete_input, .locate = admin_locate_channel, .run = delete_pipeline},
    {0},
};
