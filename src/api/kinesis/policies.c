// Resource policies, on streams, consumers and channels.
#include "api/core/resource_policy.h"
#include "api/kinesis/common.h"
#include "stream/tagging.h"

static status locate_existing(api_call *call, error *err) {
    TRY(locate_resource(call, err));
    TRY(api_authorize(call, call->action, &call->resource, err));
    return streams_check_exists(call->services->streams, call->resource.arn, err);
}

static status put_policy(api_call *call, error *err) {
    TRY(kinesis_pace(call, err));
    return api_set_policy(call, doc_text(call->input, "Policy"), err);
}

static status get_policy(api_call *call, error *err) {
    const char *document;
    TRY(kinesis_pace(call, err));
    TRY(api_get_policy(call, &document, err));
    doc_set_text(call->output, "Policy", document ? document : "{}");
    return OK;
}

static status delete_policy(api_call *call, error *err) {
    const char *document;
    TRY(kinesis_pace(call, err));
    TRY(api_get_policy(call, &document, err));
    if (!document)
        return fail(err, ST_NOT_FOUND, "No resource policy found for resource ARN %s.",
                    call->resource.arn);
    return api_set_policy(call, NULL, err);
}

static const shape put_input[] = {RESOURCE_RULES, {"Policy", SHAPE_STRING, .required = true}, {0}};
static const shape resource_input[] = {RESOURCE_RULES, {0}};

const api_operation kinesis_policy_operations[] = {
    OPERATION("PutResourcePolicy", put_input, locate_existing, put_policy),
    OPERATION("GetResourcePolicy", resource_input, locate_existing, get_policy),
    OPERATION("DeleteResourcePolicy", resource_input, locate_existing, delete_policy),
    {0},
};
