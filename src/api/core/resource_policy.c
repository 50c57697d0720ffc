#include "api/core/resource_policy.h"

#include "access/policy.h"
#include "api/core/service.h"
#include "store/meta/resources.h"

status api_get_policy(api_call *call, const char **document, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(call->services->meta, &txn, err));
    return resource_get_policy(txn, call->resource.arn, call->mem, document, err);
}

status api_set_policy(api_call *call, const char *document, error *err) {
    slice action = slice_text(call->action);
    const char *service = arena_text(call->mem, slice_cut(&action, ':'));
    if (document)
        TRY(policy_check(document, POLICY_RESOURCE, service, err));

    // A policy stored after its resource has gone would pass to the next one of that name. So the
    // resource is found again, now that no deletion can commit.
    const char *authorized_arn = call->resource.arn;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(call->services->meta, &txn, err));
    TRY(call->operation->locate(call, err));
    if (!text_equal(call->resource.arn, authorized_arn))
        return fail(err, ST_CONFLICT, "%s was replaced during the call.", authorized_arn);
    TRY(resource_set_policy(txn, authorized_arn, document, err));
    TRY(meta_commit(txn, err));
    meta_end(&txn);
    if (text_equal(service, "kinesis"))
        access_await_change(call->services->access);
    return OK;
}
