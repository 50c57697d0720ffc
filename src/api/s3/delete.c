/* DeleteObject and DeleteObjects. */
#include "api/s3/request.h"

#define NOT_BY_ETAG "a delete can depend only on the ETag"

static const shape delete_object_input[] = {S3_VERSION_ID_RULE, {0}};

static const shape listed_object[] = {
    {"Key", SHAPE_STRING, .required = true, .min = 1, .max = OBJECT_KEY_MAX_BYTES},
    {"VersionId", SHAPE_STRING, .choices = TEXTS("null")},
    {"ETag", SHAPE_STRING},
    {"LastModifiedTime", SHAPE_STRING, .unsupported = NOT_BY_ETAG},
    {"Size", SHAPE_STRING, .unsupported = NOT_BY_ETAG},
    {0},
};

static const shape delete_element[] = {
    {"Object", SHAPE_LIST, .required = true, .min = 1, .max = OBJECT_PAGE_MAX,
     .item = &(const shape){.type = SHAPE_STRUCT, .members = listed_object}},
    {"Quiet", SHAPE_BOOL},
    {0},
};

static const shape delete_objects_input[] = {
    {"Delete", SHAPE_STRUCT, .required = true, .members = delete_element},
    {0},
};

static status delete_if_match(api_call *call, object_name name, const char *match, error *err) {
    object_store *objects = call->services->objects;
    if (!text_equal(match, "*"))
        return object_delete_if(objects, name, s3_unquote_etag(call->mem, slice_text(match)), err);
    object_info existing;
    TRY(object_head(objects, name, call->mem, &existing, err));
    return object_delete(objects, name, err);
}

static status delete_object(api_call *call, error *err) {
    const char *match = s3_header(call, "if-match");
    if (match)
        return delete_if_match(call, s3_name(call), match, err);
    return object_delete(call->services->objects, s3_name(call), err);
}

// Deletes a key that has a condition, and adds any other to the batch.
static status delete_listed(api_call *call, const json_t *listed, text_vec *batch, error *err) {
    object_name name = {s3_name(call).bucket, doc_text(listed, "Key")};
    TRY(s3_authorize_key(call, "s3:DeleteObject", name.key, err));
    const char *match = doc_text(listed, "ETag");
    if (match)
        return delete_if_match(call, name, match, err);
    VEC_PUSH_IN(call->mem, batch, name.key);
    return OK;
}

static status delete_objects(api_call *call, error *err) {
    const json_t *request = doc_get(call->input, "Delete");
    json_t *result = doc_set_object(call->output, "DeleteResult");
    json_t *deleted = doc_set_array(result, "Deleted");
    json_t *errors = doc_set_array(result, "Error");
    text_vec batch = {0};
    size_t i;
    json_t *listed;
    json_array_foreach (doc_get(request, "Object"), i, listed) {
        status outcome = delete_listed(call, listed, &batch, err);
        if (succeeded(outcome) && doc_bool(request, "Quiet", false))
            continue;
        json_t *entry = doc_append_object(succeeded(outcome) ? deleted : errors);
        doc_set_text(entry, "Key", doc_text(listed, "Key"));
        if (failed(outcome)) {
            doc_set_text(entry, "Code", s3_error_code(outcome, err));
            doc_set(entry, "Message", doc_string(slice_text(err->text)));
        }
    }
    return objects_delete(call->services->objects, s3_name(call).bucket, batch.items, batch.len,
                          err);
}

const api_operation s3_delete_operations[] = {
    {"DeleteObject", "s3:DeleteObject", "DELETE", S3_OBJECT, .http_status = 204,
     .input = delete_object_input, .locate = s3_locate, .run = delete_object},
    {"DeleteObjects", NULL, "POST", S3_BUCKET "?delete", .input = delete_objects_input,
     .locate = s3_locate, .run = delete_objects, .note = "Needs s3:DeleteObject on each key."},
    {0},
};
