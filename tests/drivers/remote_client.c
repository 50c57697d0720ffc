/* Usage: remote_client < CALLS
 *
 * Runs the outbound clients. Each line of input is a JSON object whose "call" names a function
 * below, and each line of output is its result: {"status": "OK", ...}, or the failure's status,
 * "kind" and "message". Keys come from the AWS chain.
 */
#include "base/memory.h"
#include "catalog/rest_client.h"
#include "net/credential_chain.h"
#include "store/object/s3.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    arena mem;
    http_client *http;
    credentials *keys;
    catalog_client *catalog;
    object_store *own_store;
    object_store *objects; // Its own, or that of the table that was last loaded.
    const json_t *in;
    json_t *out;
} session;

static const char *text(const session *s, const char *key) {
    return doc_text(s->in, key);
}

static status get_keys(session *s, error *err) {
    aws_keys keys;
    TRY(credentials_get(s->keys, &s->mem, &keys, err));
    doc_set_text(s->out, "id", keys.key_id);
    doc_set_text(s->out, "secret", keys.secret);
    doc_set_text(s->out, "token", keys.session_token);
    return OK;
}

static status send_request(session *s, error *err) {
    http_request request = {
        .method = text(s, "method") ?: "GET",
        .url = text(s, "url"),
        .body = slice_text(text(s, "body")),
        .signing = {text(s, "service") ? s->keys : NULL, "us-east-1", text(s, "service")},
        .is_repeatable = doc_bool(s->in, "repeatable", false),
        .max_attempts = (int)doc_int(s->in, "attempts", 3),
        .max_answer_bytes = (size_t)doc_int(s->in, "max_bytes", 0),
        .patience_ms = doc_int(s->in, "patience_ms", 0),
    };
    SCOPED(http_response_release) http_response response = {0};
    TRY(http_send(s->http, &request, &response, err));
    doc_set(s->out, "body", doc_string(buffer_view(&response.body)));
    return http_check(&response, err);
}

// Objects

static object_name named_object(const session *s) {
    return (object_name){text(s, "bucket"), text(s, "key")};
}

static status open_s3(session *s, error *err) {
    objects_close(&s->own_store);
    s3_options options = {s->http, s->keys, text(s, "endpoint"), "us-east-1"};
    TRY(objects_open_s3(&options, &s->own_store, err));
    s->objects = s->own_store;
    return OK;
}

static status put_object(session *s, error *err) {
    object_options options = {.if_absent = doc_bool(s->in, "if_absent", false),
                              .if_match = text(s, "if_match"),
                              .attributes = doc_get(s->in, "attributes")};
    SCOPED(object_writer_close) object_writer *writer = NULL;
    TRY(object_create(s->objects, named_object(s), &options, &writer, err));
    for (int64_t i = 0; i < doc_int(s->in, "times", 1); i++)
        TRY(sink_write(&writer->sink, slice_text(text(s, "body")), err));
    return doc_bool(s->in, "abandon", false) ? OK : object_commit(writer, err);
}

static status read_object(session *s, error *err) {
    SCOPED(object_reader_close) object_reader *reader = NULL;
    TRY(object_open(s->objects, named_object(s), &reader, err));
    if (text(s, "replace_with"))
        TRY(object_put(s->objects, named_object(s), NULL, slice_text(text(s, "replace_with")),
                       err));
    SCOPED(buffer_release) buffer bytes = {0};
    size_t count = (size_t)doc_int(s->in, "count", (int64_t)reader->source.size_bytes);
    TRY(source_read(&reader->source, (uint64_t)doc_int(s->in, "offset", 0), count, &bytes, err));
    doc_set(s->out, "body", doc_string(buffer_view(&bytes)));
    return OK;
}

static status head_object(session *s, error *err) {
    object_info info;
    TRY(object_head(s->objects, named_object(s), &s->mem, &info, err));
    doc_set_int(s->out, "size", (int64_t)info.size_bytes);
    doc_set_text(s->out, "etag", info.etag);
    doc_set(s->out, "attributes", json_incref(info.attributes));
    return OK;
}

static void add_names(session *s, const text_vec *names) {
    json_t *all = doc_get(s->out, "names") ?: doc_set_array(s->out, "names");
    VEC_EACH (name, names)
        doc_append(all, json_string(*name));
}

static status list_objects(session *s, error *err) {
    object_query query = {text(s, "bucket"), text(s, "prefix"), text(s, "delimiter"),
                          .max_count = (size_t)doc_int(s->in, "page", 0)};
    do {
        object_page page;
        TRY(objects_list(s->objects, &query, &s->mem, &page, err));
        VEC_EACH (object, &page.objects)
            VEC_PUSH_IN(&s->mem, &page.prefixes, object->key);
        add_names(s, &page.prefixes);
        query.after = page.next;
    } while (query.after);
    return OK;
}

static status delete_objects(session *s, error *err) {
    return objects_delete_under(s->objects, text(s, "bucket"), text(s, "prefix"), err);
}

// Catalogs

static table_name named_table(const session *s) {
    return (table_name){text(s, "namespace"), text(s, "table")};
}

static status open_catalog(session *s, error *err) {
    catalog_client_close(&s->catalog);
    rest_client_options options = {
        .http = s->http,
        .uri = text(s, "uri"),
        .warehouse = text(s, "warehouse"),
        .auth = text(s, "client_secret") ? CATALOG_AUTH_OAUTH2 : CATALOG_AUTH_SIGV4,
        .keys = s->keys,
        .client_id = text(s, "client_id"),
        .client_secret = text(s, "client_secret"),
    };
    return rest_client_open(&options, &s->catalog, err);
}

static status create_namespace(session *s, error *err) {
    return client_create_namespace(s->catalog, text(s, "namespace"), err);
}

static status list_names(session *s, error *err) {
    text_vec names = {0};
    const char *parent = text(s, "namespace");
    TRY(parent ? client_list_tables(s->catalog, parent, &s->mem, &names, err)
               : client_list_namespaces(s->catalog, &s->mem, &names, err));
    add_names(s, &names);
    return OK;
}

static status show_table(session *s, const loaded_table *table) {
    s->objects = table->objects;
    doc_set_text(s->out, "location", table->metadata->location);
    doc_set(s->out, "properties", json_deep_copy(table->metadata->properties));
    return OK;
}

static status create_table(session *s, error *err) {
    table_definition definition = {0};
    loaded_table table;
    TRY(schema_from_json(doc_get(s->in, "schema"), &s->mem, &definition.schema, err));
    TRY(client_create_table(s->catalog, named_table(s), &definition, &s->mem, &table, err));
    return show_table(s, &table);
}

static status load_table(session *s, error *err) {
    loaded_table table;
    TRY(client_load_table(s->catalog, named_table(s), &s->mem, &table, err));
    return show_table(s, &table);
}

static status commit(session *s, error *err) {
    table_change change = {doc_get(s->in, "requirements"), doc_get(s->in, "updates")};
    loaded_table table;
    TRY(client_commit(s->catalog, named_table(s), change, &s->mem, &table, err));
    return show_table(s, &table);
}

static status drop_table(session *s, error *err) {
    return client_drop_table(s->catalog, named_table(s), true, err);
}

#define CALL(function) {#function, function}
#define NAME(code) [ST_##code] = #code

static status run_call(session *s, slice line, error *err) {
    static const struct {
        const char *name;
        status (*run)(session *s, error *err);
    } calls[] = {
        CALL(get_keys),     CALL(send_request),     CALL(open_s3),      CALL(put_object),
        CALL(read_object),  CALL(head_object),      CALL(list_objects), CALL(delete_objects),
        CALL(open_catalog), CALL(create_namespace), CALL(list_names),   CALL(create_table),
        CALL(load_table),   CALL(commit),           CALL(drop_table),
    };
    json_t *in;
    TRY(doc_parse(line, &s->mem, &in, err));
    s->in = in;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (text_equal(calls[i].name, text(s, "call")))
            return calls[i].run(s, err);
    }
    return fail(err, ST_INVALID, "there is no such call");
}

static void answer(session *s, slice line) {
    static const char *const names[ST_CORRUPT + 1] = {
        [ST_OK] = "OK",        NAME(INVALID),         NAME(NOT_FOUND),   NAME(EXISTS),
        NAME(CONFLICT),        NAME(LIMIT),           NAME(THROTTLED),   NAME(DENIED),
        NAME(UNAUTHENTICATED), NAME(UNKNOWN_OUTCOME), NAME(UNSUPPORTED), NAME(UNAVAILABLE),
    };
    error err = {0};
    s->out = doc_keep(&s->mem, json_object());
    status result = run_call(s, line, &err);
    doc_set_text(s->out, "status", names[result.code] ?: "OTHER");
    if (failed(result)) {
        doc_set_text(s->out, "kind", err.kind);
        doc_set(s->out, "message", doc_string(slice_text(err.text)));
    }
    puts(doc_dump(&s->mem, s->out));
    fflush(stdout);
    arena_release(&s->mem);
}

int main(void) {
    session s = {.http = http_client_open(NULL)};
    s.keys = credentials_default_chain(s.http);
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0)
        answer(&s, slice_text(line));
    free(line);
    catalog_client_close(&s.catalog);
    objects_close(&s.own_store);
    credentials_close(&s.keys);
    http_client_close(&s.http);
    return 0;
}
