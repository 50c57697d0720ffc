/* operations.h: what the files of the REST catalog share. */
#pragma once
#include "api/s3tables/target.h"

#define REST_ROOT "/iceberg"
#define WAREHOUSE_PATH REST_ROOT "/v1/{prefix}"
#define NAMESPACE_PATH WAREHOUSE_PATH "/namespaces/{ns}"
#define REST_TABLE_PATH NAMESPACE_PATH "/tables/{table}"
#define VIEW_PATH NAMESPACE_PATH "/views/{view}"

#define NOT_ON_AWS "AWS does not offer it."

// What S3 Tables serves, and then what it does not, which --strict-aws hides.
extern const api_operation rest_namespace_operations[];
extern const api_operation rest_table_operations[];
extern const api_operation extra_namespace_operations[];
extern const api_operation extra_table_operations[];
extern const api_operation view_operations[];
extern const api_operation oauth_operations[];

bool is_strict(const api_call *call);
const char *path_namespace(const api_call *call);
const char *warehouse_prefix(api_call *call); // The located bucket's {prefix}, encoded.

// Each locates what the path names. An entry is a table or a view, as the path says.
MUST_USE status locate_warehouse(api_call *call, error *err);
MUST_USE status locate_rest_namespace(api_call *call, error *err);
MUST_USE status locate_entry(api_call *call, error *err);
MUST_USE status locate_new_entry(api_call *call, error *err); // Named by the body's "name".

// The one level of a namespace, which the specification gives as a list.
MUST_USE status only_level(const json_t *levels, const char **out, error *err);
extern const shape namespace_level;
extern const shape identifier_members[];
extern const shape property_value;

// A listing's page, and then its "next-page-token".
extern const shape rest_list_input[];
MUST_USE status rest_page(api_call *call, page_request *out, error *err);
void rest_page_end(api_call *call, const char *next);

// Handlers that tables and views share. Which it is follows from the operation's path.
bool is_about_views(const api_call *call);
extern const shape rest_commit_input[];
extern const shape rest_rename_input[];
extern const shape rest_register_input[];
MUST_USE status list_entries(api_call *call, error *err);
MUST_USE status create_entry(api_call *call, error *err);
MUST_USE status load_entry(api_call *call, error *err);
MUST_USE status entry_exists(api_call *call, error *err);
MUST_USE status locate_renamed(api_call *call, error *err);
MUST_USE status rename_entry(api_call *call, error *err);
MUST_USE status register_entry(api_call *call, error *err);
MUST_USE status locate_commit(api_call *call, error *err);
MUST_USE status commit_entry(api_call *call, error *err);
MUST_USE status locate_transaction(api_call *call, error *err);
MUST_USE status commit_transaction(api_call *call, error *err);

// The entry that the call creates, if its name is allowed and the caller may write to it.
MUST_USE status wanted_entry(api_call *call, const char *namespace_name, const char *name,
                             new_entry *out, error *err);
MUST_USE status authorize_read_and_write(api_call *call, const catalog_entry *entry, error *err);

// Replies. The first adds to `config` how to reach this server's S3 API.
void add_storage_settings(api_call *call, json_t *config);
// Sets "storage-credentials" in the output, and repeats them in `config` unless that is null.
MUST_USE status add_credentials(api_call *call, const catalog_entry *entry, json_t *config,
                                error *err);
// Answers with the metadata and whatever is in the output already.
void respond_with_metadata(api_call *call, const entry_version *version);
// The same with settings and credentials: the specification's LoadTableResult or LoadViewResult.
MUST_USE status respond_with_loaded(api_call *call, const entry_version *version, error *err);
const char *entry_etag(api_call *call, const catalog_entry *entry);
