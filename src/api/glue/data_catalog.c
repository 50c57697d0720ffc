#include "api/glue/data_catalog.h"

#include "api/glue/members.h"
#include "api/s3tables/target.h"
#include "base/arn.h"

access_resource data_catalog_resource(api_call *call, sql_name name) {
    const char *within =
        name.bucket ? arena_format(call->mem, "/" S3_TABLES_CATALOG "/%s", name.bucket) : "";
    const char *path =
        name.table ? arena_format(call->mem, "table%s/%s/%s", within, name.database, name.table)
        : name.database ? arena_format(call->mem, "database%s/%s", within, name.database)
                        : arena_format(call->mem, "catalog%s", within);
    return (access_resource){
        arn_format(call->mem, "glue", call->region, call->account, "%s", path)};
}

definition_key data_catalog_key(const api_call *call, sql_name name) {
    if (name.table)
        return (definition_key){DEFINES_TABLE, call->region, name.table, name.database};
    return (definition_key){DEFINES_DATABASE, call->region, name.database};
}

static json_t *new_item(api_call *call, sql_name name, json_t *item, int64_t created_ms) {
    doc_set_text(item, "Name", name.table ?: name.database);
    doc_set_text(item, "DatabaseName", name.table ? name.database : NULL);
    doc_set(item, "CatalogId",
            name.bucket ? json_sprintf("%s:" S3_TABLES_CATALOG "/%s", call->account, name.bucket)
                        : json_string(call->account));
    if (created_ms)
        api_set_time(call, item, "CreateTime", created_ms);
    return item;
}

static json_t *defined_item(api_call *call, sql_name name, const definition *found) {
    json_t *item = new_item(call, name, found->document, found->created_ms);
    if (name.table) {
        api_set_time(call, item, "UpdateTime", found->updated_ms);
        doc_set(item, "VersionId", json_sprintf("%lld", (long long)found->version));
    }
    return item;
}

static json_t *namespace_item(api_call *call, sql_name name, const namespace_info *found) {
    return new_item(call, name, doc_keep(call->mem, json_object()), found->created_ms);
}

static status authorize_in_bucket(api_call *call, sql_name name, const char *action, error *err) {
    const profile *account = call->services->profile;
    definition integration;
    if (account->strict_aws)
        TRY(definition_get(call->services->meta,
                           (definition_key){DEFINES_CATALOG, call->region, S3_TABLES_CATALOG},
                           call->mem, &integration, err));
    call->action = action;
    TRY(target_bucket(
        call,
        arn_format(call->mem, "s3tables", call->region, call->account, "bucket/%s", name.bucket),
        err));
    if (name.table)
        TRY(target_entry(call, name.database, name.table, false, err));
    else
        target_names(call, name.database, NULL);
    return api_authorize(call, action, &call->resource, err);
}

static status get_iceberg_table(api_call *call, sql_name name, json_t **out, error *err) {
    TRY(authorize_in_bucket(call, name, "s3tables:GetTable", err));
    SCOPED(arena_release) arena mem = {0};
    entry_version version = {target_of(call)->entry};
    const catalog_entry *entry = &version.entry;
    if (entry->metadata_location)
        TRY(catalog_load(call->services->catalog, &version, &mem, err));
    json_t *schema = version.table ? doc_keep(&mem, schema_to_json(version.table->schema)) : NULL;
    if (call->services->profile->strict_aws && iceberg_schema_has_capitals(schema))
        return fail(err, ST_NOT_FOUND, "The table %s is hidden, for a column's name has capitals.",
                    name.table);
    json_t *table =
        json_pack("{ss s{ss ss*} s{ss so}}", "TableType", "customer", "Parameters", "table_type",
                  "ICEBERG", "metadata_location", entry->metadata_location, "StorageDescriptor",
                  "Location", entry->location, "Columns", iceberg_schema_to_glue(schema));
    *out = new_item(call, name, doc_keep(call->mem, table), entry->created_ms);
    api_set_time(call, table, "UpdateTime", entry->modified_ms);
    return OK;
}

status data_catalog_get(api_call *call, sql_name name, json_t **out, error *err) {
    if (!name.bucket) {
        definition found;
        TRY(definition_get(call->services->meta, data_catalog_key(call, name), call->mem, &found,
                           err));
        *out = defined_item(call, name, &found);
        return OK;
    }
    if (name.table)
        return get_iceberg_table(call, name, out, err);
    TRY(authorize_in_bucket(call, name, "s3tables:GetNamespace", err));
    namespace_info found;
    TRY(catalog_get_namespace(call->services->catalog, &target_of(call)->bucket, name.database,
                              call->mem, &found, NULL, err));
    *out = namespace_item(call, name, &found);
    return OK;
}

static sql_name child_of(sql_name parent, const char *name) {
    return parent.database ? (sql_name){parent.bucket, parent.database, name}
                           : (sql_name){parent.bucket, name};
}

static status list_defined(api_call *call, sql_name parent, const glue_page *page, json_t *list,
                           error *err) {
    json_t *database;
    if (parent.database)
        TRY(data_catalog_get(call, parent, &database, err));
    definition_vec found;
    TRY(definitions_list(call->services->meta,
                         data_catalog_key(call, child_of(parent, page->after)),
                         (int64_t)page->size + 1, call->mem, &found, err));
    if (found.len > page->size) {
        found.len = page->size;
        glue_page_continue(call, page, found.items[found.len - 1].name);
    }
    VEC_EACH (item, &found)
        json_array_append(list, defined_item(call, child_of(parent, item->name), item));
    return OK;
}

static status list_namespaces(api_call *call, sql_name parent, const glue_page *page, json_t *list,
                              error *err) {
    TRY(authorize_in_bucket(call, parent, "s3tables:ListNamespaces", err));
    namespace_page found;
    TRY(catalog_list_namespaces(call->services->catalog, &target_of(call)->bucket,
                                (page_request){NULL, page->after, page->size}, call->mem, &found,
                                err));
    VEC_EACH (item, &found.namespaces)
        json_array_append(list, namespace_item(call, child_of(parent, item->name), item));
    if (found.next)
        glue_page_continue(call, page, found.next);
    return OK;
}

// Tables that the caller may not see, or that have just gone, are left out.
static status list_iceberg_tables(api_call *call, sql_name parent, const glue_page *page,
                                  json_t *list, error *err) {
    TRY(authorize_in_bucket(call, parent, "s3tables:ListTables", err));
    entry_page found;
    TRY(catalog_list_entries(call->services->catalog, &target_of(call)->bucket, parent.database,
                             false, (page_request){NULL, page->after, page->size}, call->mem,
                             &found, err));
    VEC_EACH (entry, &found.entries) {
        json_t *table;
        status loaded = get_iceberg_table(call, child_of(parent, entry->name), &table, err);
        if (succeeded(loaded))
            json_array_append(list, table);
        else if (loaded.code != ST_DENIED && loaded.code != ST_NOT_FOUND)
            return loaded;
    }
    if (found.next)
        glue_page_continue(call, page, found.next);
    return OK;
}

status data_catalog_list(api_call *call, sql_name parent, json_t **out, error *err) {
    call->resource = data_catalog_resource(call, parent); // The scope of its tokens.
    glue_page page;
    TRY(glue_page_open(call, &page, err));
    json_t *list = *out = doc_keep(call->mem, json_array());
    if (!parent.bucket)
        TRY(list_defined(call, parent, &page, list, err));
    else if (parent.database)
        TRY(list_iceberg_tables(call, parent, &page, list, err));
    else
        TRY(list_namespaces(call, parent, &page, list, err));
    for (size_t i = json_array_size(list); i-- > 0;) {
        const char *name = doc_text(json_array_get(list, i), "Name");
        if (!sql_name_matches(doc_text(call->input, "Expression"), name))
            json_array_remove(list, i);
    }
    return OK;
}
