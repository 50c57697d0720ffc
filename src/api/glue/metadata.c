// Operations on the metadata of schema versions.
#include "api/glue/members.h"

#define METADATA_TEXT SHAPE_STRING, .min = 1, .pattern = "[a-zA-Z0-9+-=._/@]+"

static const shape pair[] = {
    {"MetadataKey", METADATA_TEXT, .max = 128},
    {"MetadataValue", METADATA_TEXT, .max = 256},
    {0},
};

static const shape change_input[] = {
    {"SchemaId", GLUE_SCHEMA_ID},
    {"SchemaVersionNumber", GLUE_VERSION_NUMBER},
    {"SchemaVersionId", GLUE_VERSION_ID},
    {"MetadataKeyValue", SHAPE_STRUCT, .required = true, .members = pair},
    {0},
};

typedef status (*note_change)(registry_service *service, version_ref ref, version_note note,
                              arena *mem, schema_version *version, error *err);

static status change_metadata(api_call *call, note_change change, error *err) {
    const json_t *given = doc_get(call->input, "MetadataKeyValue");
    version_note note = {doc_text(given, "MetadataKey"), doc_text(given, "MetadataValue")};
    if (!note.key || !note.value)
        return fail(err, ST_INVALID, "MetadataKeyValue needs a MetadataKey and a MetadataValue.");
    schema_version version;
    TRY(change(call->services->registry, glue_version_ref(call, "SchemaVersionNumber"), note,
               call->mem, &version, err));
    glue_set_schema_names(call->output, &version.owner);
    doc_set_bool(call->output, "LatestVersion", version.number == version.owner.latest_version);
    doc_set_int(call->output, "VersionNumber", version.number);
    doc_set_text(call->output, "SchemaVersionId", version.id);
    doc_set_text(call->output, "MetadataKey", note.key);
    doc_set_text(call->output, "MetadataValue", note.value);
    return OK;
}

static status put_metadata(api_call *call, error *err) {
    return change_metadata(call, registry_add_note, err);
}

static status remove_metadata(api_call *call, error *err) {
    return change_metadata(call, registry_remove_note, err);
}

static const shape query_input[] = {
    {"SchemaId", GLUE_SCHEMA_ID},
    {"SchemaVersionNumber", GLUE_VERSION_NUMBER},
    {"SchemaVersionId", GLUE_VERSION_ID},
    {"MetadataList", SHAPE_LIST, .item = &(const shape){.type = SHAPE_STRUCT, .members = pair}},
    {"MaxResults", SHAPE_INT, .min = 1, .max = 50},
    {"NextToken", SHAPE_STRING},
    {0},
};

static bool is_wanted(const json_t *filters, const version_note *note) {
    for (size_t i = 0; i < json_array_size(filters); i++) {
        const json_t *filter = json_array_get(filters, i);
        if (text_equal(doc_text_or(filter, "MetadataKey", note->key), note->key) &&
            text_equal(doc_text_or(filter, "MetadataValue", note->value), note->value))
            return true;
    }
    return json_array_size(filters) == 0;
}

// A key's newest value comes first, and the rest go in its list of other values.
static void add_value(json_t *by_key, const version_note *note) {
    json_t *newest = doc_get(by_key, note->key);
    json_t *entry = newest ? doc_append_object(doc_get(newest, "OtherMetadataValueList"))
                           : doc_set_object(by_key, note->key);
    doc_set_text(entry, "MetadataValue", note->value);
    glue_set_time(entry, "CreatedTime", note->created_ms);
    if (!newest)
        doc_set_array(entry, "OtherMetadataValueList");
}

static status query_metadata(api_call *call, error *err) {
    glue_page page;
    TRY(glue_page_open(call, &page, err));
    schema_version version;
    version_note_vec notes;
    TRY(registry_list_notes(call->services->registry, glue_version_ref(call, "SchemaVersionNumber"),
                            call->mem, &version, &notes, err));
    doc_set_text(call->output, "SchemaVersionId", version.id);
    json_t *by_key = doc_set_object(call->output, "MetadataInfoMap");
    const char *last_key = NULL;
    VEC_EACH (note, &notes) {
        if (strcmp(note->key, page.after) <= 0 ||
            !is_wanted(doc_get(call->input, "MetadataList"), note))
            continue;
        if (!text_equal(note->key, last_key) && json_object_size(by_key) == page.size) {
            glue_page_continue(call, &page, last_key);
            break;
        }
        add_value(by_key, note);
        last_key = note->key;
    }
    return OK;
}

const api_operation glue_metadata_operations[] = {
    {"PutSchemaVersionMetadata", "glue:PutSchemaVersionMetadata", .input = change_input,
     .locate = glue_locate_version, .run = put_metadata},
    {"RemoveSchemaVersionMetadata", "glue:RemoveSchemaVersionMetadata", .input = change_input,
     .locate = glue_locate_version, .run = remove_metadata},
    {"QuerySchemaVersionMetadata", "glue:QuerySchemaVersionMetadata", .input = query_input,
     .locate = glue_locate_version, .run = query_metadata},
    {0},
};
