// The places outside this server that channels deliver to.
#include "catalog/destinations.h"

#include "api/admin/admin.h"
#include "base/arn.h"

static const shape settings_input[] = {
    {"settings", SHAPE_MAP, .required = true, .is_private = true,
     .item = &(const shape){.type = SHAPE_STRING, .max = 65536, .is_private = true}},
    {0},
};

static const char *name_of(const api_call *call) {
    return doc_text(call->path, "name");
}

static status locate(api_call *call, error *err) {
    (void)err;
    call->resource.arn =
        arn_format(call->mem, "calve", "", call->account, "destination/%s", name_of(call));
    return OK;
}

static void describe(const destination_info *info, json_t *into) {
    doc_set_text(into, "name", info->name);
    static const char *const kinds[] = {
        [REMOTE_TABLES] = "tables", [REMOTE_BUCKET] = "bucket", [REMOTE_SOURCE] = "source"};
    doc_set_text(into, "kind", kinds[info->kind]);
    doc_set(into, "settings", json_incref(info->settings));
    json_t *secrets = doc_set_array(into, "storedSecrets");
    VEC_EACH (secret, &info->secret_names)
        doc_append(secrets, json_string(*secret));
}

static status get(api_call *call, error *err) {
    destination_info info;
    TRY(destinations_get(call->services->destinations, name_of(call), call->mem, &info, err));
    describe(&info, call->output);
    return OK;
}

static status list(api_call *call, error *err) {
    destination_info_vec all;
    TRY(destinations_list(call->services->destinations, call->mem, &all, err));
    json_t *items = doc_set_array(call->output, "destinations");
    VEC_EACH (info, &all)
        describe(info, doc_append_object(items));
    return OK;
}

static status add(api_call *call, error *err) {
    const json_t *settings = doc_get(call->input, "settings");
    TRY(destinations_add(call->services->destinations, name_of(call), settings, err));
    return get(call, err);
}

static status edit(api_call *call, error *err) {
    const json_t *changes = doc_get(call->input, "settings");
    TRY(destinations_edit(call->services->destinations, name_of(call), changes, err));
    return get(call, err);
}

static status delete(api_call *call, error *err) {
    return destinations_remove(call->services->destinations, name_of(call), err);
}

// A destination that refuses is this call's finding, not its failure.
static status check(api_call *call, error *err) {
    TRY(get(call, err));
    const char *finding;
    bool works = succeeded(destinations_probe(call->services->destinations, name_of(call),
                                              call->services->rt, call->mem, &finding, err));
    doc_set_bool(call->output, "works", works);
    doc_set(call->output, "finding", doc_string(slice_text(works ? finding : err->text)));
    return OK;
}

#define ONE "/_calve/v1/destinations/{name}"

const api_operation destination_operations[] = {
    {"ListDestinations", "calve:ListDestinations", "GET", "/_calve/v1/destinations", .run = list},
    {"GetDestination", "calve:GetDestination", "GET", ONE, .locate = locate, .run = get},
    {"CreateDestination", "calve:CreateDestination", "POST", ONE, .input = settings_input,
     .locate = locate, .run = add},
    {"UpdateDestination", "calve:UpdateDestination", "PATCH", ONE, .input = settings_input,
     .locate = locate, .run = edit},
    {"DeleteDestination", "calve:DeleteDestination", "DELETE", ONE, .locate = locate,
     .run = delete},
    {"CheckDestination", "calve:CheckDestination", "POST", ONE "/check", .locate = locate,
     .run = check},
    {0},
};
