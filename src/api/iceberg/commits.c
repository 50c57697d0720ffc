// Commits to one table or view, and to several tables at once.
#include "api/iceberg/operations.h"
#include "format/iceberg/metadata_update.h"

enum { COMMIT_MAX_ITEMS = 20000 };

static const shape any_object = {.type = SHAPE_ANY};

const shape rest_commit_input[] = {
    {"identifier", SHAPE_STRUCT, .members = identifier_members},
    {"requirements", SHAPE_LIST, .max = COMMIT_MAX_ITEMS, .item = &any_object},
    {"updates", SHAPE_LIST, .required = true, .max = COMMIT_MAX_ITEMS, .item = &any_object},
    {0},
};

static bool creates_table(const api_call *call, const json_t *request) {
    return !is_about_views(call) && requirements_ask_to_create(doc_get(request, "requirements"));
}

// Finds the entry that one CommitTableRequest is for, and checks that the caller may change it.
static status resolve(api_call *call, const char *namespace_name, const char *name,
                      const json_t *request, entry_commit *out, error *err) {
    *out = (entry_commit){.requirements = doc_get(request, "requirements"),
                          .updates = doc_get(request, "updates")};
    catalog_entry *entry = &out->version.entry;
    if (creates_table(call, request)) {
        new_entry wanted;
        target_names(call, namespace_name, name);
        TRY(api_authorize(call, "s3tables:CreateTable", &call->resource, err));
        TRY(wanted_entry(call, namespace_name, name, &wanted, err));
        if (is_strict(call))
            return fail(err, ST_INVALID, "Stage-create is currently not supported.");
        TRY(catalog_find_staged(call->services->catalog, &wanted, out->updates, call->mem, entry,
                                err));
    } else {
        TRY(target_entry(call, namespace_name, name, is_about_views(call), err));
        *entry = target_of(call)->entry;
    }
    call->resource = catalog_entry_resource(entry, call->mem);
    TRY(api_authorize(call, "s3tables:UpdateTableMetadataLocation", &call->resource, err));
    return authorize_read_and_write(call, entry, err);
}

status locate_commit(api_call *call, error *err) {
    table_target *target = target_of(call);
    target->commits = ARENA_NEW(call->mem, entry_commit);
    TRY(locate_warehouse(call, err));
    const char *name = doc_text(call->path, is_about_views(call) ? "view" : "table");
    return resolve(call, path_namespace(call), name, call->input, target->commits, err);
}

static status commit_located(api_call *call, size_t count, error *err) {
    return catalog_commit(call->services->catalog, (table_writer_identity){0},
                          target_of(call)->commits, count, call->mem, err);
}

status commit_entry(api_call *call, error *err) {
    TRY(commit_located(call, 1, err));
    respond_with_metadata(call, &target_of(call)->commits->version);
    return OK;
}

status locate_transaction(api_call *call, error *err) {
    const json_t *changes = doc_get(call->input, "table-changes");
    entry_commit *commits = ARENA_ARRAY(call->mem, entry_commit, json_array_size(changes));
    target_of(call)->commits = commits;
    TRY(locate_warehouse(call, err));
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        const json_t *identifier = doc_get(change, "identifier");
        const char *namespace_name;
        if (!identifier)
            return fail(err, ST_INVALID, "Table change %zu has no identifier.", i + 1);
        TRY(only_level(doc_get(identifier, "namespace"), &namespace_name, err));
        TRY(resolve(call, namespace_name, doc_text(identifier, "name"), change, &commits[i], err));
    }
    return OK;
}

status commit_transaction(api_call *call, error *err) {
    return commit_located(call, json_array_size(doc_get(call->input, "table-changes")), err);
}
