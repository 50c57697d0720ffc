#include "api/iam/common.h"

#include "base/arn.h"
#include "base/encoding.h"

enum { DEFAULT_PAGE_SIZE = 100 };

const char *iam_name_member(identity_kind kind) {
    return kind == IDENTITY_USER ? "UserName" : "RoleName";
}

static status note_if_missing(api_call *call, status found, const error *err) {
    iam_target *target = call->state;
    if (found.code != ST_NOT_FOUND)
        return found;
    target->why_missing = arena_copy_text(call->mem, err->text);
    return OK;
}

static status locate_identity(api_call *call, identity_kind kind, const char *name, error *err) {
    access_control *access = call->services->access;
    iam_target *target = call->state = ARENA_NEW(call->mem, iam_target);
    *target = (iam_target){.owner.arn = identity_arn(access, kind, "/", name, call->mem)};
    status found = identities_find(access, kind, name, call->mem, &target->owner, err);
    call->resource.arn = target->owner.arn;
    VEC_PUSH_IN(call->mem, &call->resource.facts,
                (access_fact){"iam:PolicyARN", api_declared_text(call, "PolicyArn")});
    return note_if_missing(call, found, err);
}

status iam_locate_user(api_call *call, error *err) {
    const char *name = doc_text_or(call->input, "UserName", call->caller.user_name);
    if (!name)
        return fail(err, ST_INVALID,
                    "Must specify userName when calling with non-User credentials.");
    return locate_identity(call, IDENTITY_USER, name, err);
}

status iam_locate_role(api_call *call, error *err) {
    return locate_identity(call, IDENTITY_ROLE, doc_text(call->input, "RoleName"), err);
}

status iam_locate_policy(api_call *call, error *err) {
    iam_target *target = call->state = ARENA_NEW(call->mem, iam_target);
    *target = (iam_target){0};
    call->resource.arn = doc_text(call->input, "PolicyArn");
    status found = managed_policies_find(call->services->access, call->resource.arn, call->mem,
                                         &target->policy, err);
    return note_if_missing(call, found, err);
}

status iam_need_target(api_call *call, iam_target **out, error *err) {
    *out = call->state;
    return (*out)->why_missing ? fail(err, ST_NOT_FOUND, "%s", (*out)->why_missing) : OK;
}

static int64_t page_size(const api_call *call) {
    return doc_int(call->input, "MaxItems", DEFAULT_PAGE_SIZE);
}

status iam_read_page(api_call *call, iam_page *out, error *err) {
    out->path_prefix = doc_text_or(call->input, "PathPrefix", "/");
    out->limit = page_size(call) + 1;
    return api_page_position(call, call->resource.arn, doc_text(call->input, "Marker"), &out->after,
                             err);
}

json_t *iam_begin_listing(api_call *call, const char *member) {
    doc_set_bool(call->output, "IsTruncated", false);
    return doc_set_array(call->output, member);
}

void iam_list(api_call *call, json_t *listing, json_t *entry, const char *position) {
    doc_keep(call->mem, entry);
    if ((int64_t)json_array_size(listing) == page_size(call)) {
        doc_set_bool(call->output, "IsTruncated", true);
        return;
    }
    json_array_append(listing, entry);
    // Clients go by IsTruncated, so a marker on a last page that is just full does no harm.
    if ((int64_t)json_array_size(listing) == page_size(call))
        doc_set_text(call->output, "Marker", api_page_token(call, call->resource.arn, position));
}

void iam_set_document(json_t *object, const char *key, const char *policy) {
    SCOPED(buffer_release) buffer encoded = {0};
    percent_encode(&encoded, slice_text(policy), "");
    doc_set_text(object, key, buffer_text(&encoded));
}
