#include "catalog/local_client.h"

#include "base/memory.h"
#include "catalog/confined_store.h"
#include "catalog/internal.h"

enum { LIST_PAGE = 1000 };

typedef struct {
    catalog_client base;
    arena mem;
    catalog_service *catalog;
    table_bucket bucket;
    table_writer_identity writer;
} local_client;

static local_client *local(catalog_client *c) {
    return (local_client *)c;
}

static loaded_table as_loaded(const local_client *client, const entry_version *version,
                              arena *mem) {
    return (loaded_table){
        .metadata = version->table,
        .metadata_location = version->entry.metadata_location,
        .objects = objects_confine(client->catalog->objects, version->entry.location, mem),
    };
}

static status find(local_client *client, table_name name, arena *mem, catalog_entry *out,
                   error *err) {
    return catalog_get_table(client->catalog, &client->bucket, name.namespace_name, name.name, mem,
                             out, err);
}

static status create_namespace(catalog_client *c, const char *name, error *err) {
    TRY(iceberg_name_check(name, err));
    return catalog_create_namespace(local(c)->catalog, &local(c)->bucket, name, NULL, err);
}

static status list_namespaces(catalog_client *c, arena *mem, text_vec *names, error *err) {
    namespace_page page = {0};
    do {
        page_request request = {.after = page.next, .limit = LIST_PAGE};
        TRY(catalog_list_namespaces(local(c)->catalog, &local(c)->bucket, request, mem, &page,
                                    err));
        VEC_EACH (found, &page.namespaces)
            VEC_PUSH_IN(mem, names, found->name);
    } while (page.next);
    return OK;
}

static status list_tables(catalog_client *c, const char *namespace_name, arena *mem,
                          text_vec *names, error *err) {
    entry_page page = {0};
    do {
        page_request request = {.after = page.next, .limit = LIST_PAGE};
        TRY(catalog_list_entries(local(c)->catalog, &local(c)->bucket, namespace_name, false,
                                 request, mem, &page, err));
        VEC_EACH (found, &page.entries)
            VEC_PUSH_IN(mem, names, found->name);
    } while (page.next);
    return OK;
}

static status create_table(catalog_client *c, table_name name, const table_definition *definition,
                           arena *mem, loaded_table *out, error *err) {
    local_client *client = local(c);
    TRY(iceberg_name_check(name.name, err));
    new_entry wanted = {&client->bucket, name.namespace_name, name.name, .writer = client->writer};
    if (client->writer.service) // As AWS's services do.
        wanted.tags = doc_keep(mem, json_pack("{ss}", "TableName", name.name));
    json_auto_t *request = table_definition_to_json(definition);
    entry_version created;
    TRY(catalog_create(client->catalog, &wanted, request, mem, &created, err));
    *out = as_loaded(client, &created, mem);
    return OK;
}

static status load_table(catalog_client *c, table_name name, arena *mem, loaded_table *out,
                         error *err) {
    entry_version version = {0};
    TRY(find(local(c), name, mem, &version.entry, err));
    TRY(catalog_load(local(c)->catalog, &version, mem, err));
    *out = as_loaded(local(c), &version, mem);
    return OK;
}

static status commit(catalog_client *c, table_name name, table_change change, arena *mem,
                     loaded_table *out, error *err) {
    entry_commit request = {.requirements = change.requirements, .updates = change.updates};
    TRY(find(local(c), name, mem, &request.version.entry, err));
    TRY(catalog_commit(local(c)->catalog, local(c)->writer, &request, 1, mem, err));
    *out = as_loaded(local(c), &request.version, mem);
    return OK;
}

static status drop_table(catalog_client *c, table_name name, bool purge, error *err) {
    SCOPED(arena_release) arena mem = {0};
    catalog_entry entry;
    TRY(find(local(c), name, &mem, &entry, err));
    return catalog_drop(local(c)->catalog, &entry, NULL, purge, err);
}

static void close_client(catalog_client *c) {
    arena_release(&local(c)->mem);
    memory_free(c);
}

static const catalog_backend local_backend = {
    .create_namespace = create_namespace,
    .list_namespaces = list_namespaces,
    .list_tables = list_tables,
    .create_table = create_table,
    .load_table = load_table,
    .commit = commit,
    .drop_table = drop_table,
    .close = close_client,
};

catalog_client *local_client_open(catalog_service *catalog, const table_bucket *bucket,
                                  table_writer_identity writer) {
    local_client *client = NEW(local_client);
    arena *mem = &client->mem;
    client->base.backend = &local_backend;
    client->catalog = catalog;
    client->bucket = *bucket;
    client->bucket.id = arena_copy_text(mem, bucket->id);
    client->bucket.region = arena_copy_text(mem, bucket->region);
    client->bucket.name = arena_copy_text(mem, bucket->name);
    client->bucket.arn = arena_copy_text(mem, bucket->arn);
    client->writer = writer;
    client->writer.manager = arena_copy_text(mem, writer.manager);
    client->writer.service = arena_copy_text(mem, writer.service);
    return &client->base;
}
