#include "delivery/pipeline.h"

#include "access/identities.h"
#include "base/arn.h"
#include "base/random.h"
#include "catalog/containers.h"
#include "delivery/options.h"
#include "delivery/pipeline_role.h"
#include "delivery/remote.h"
#include "delivery/role.h"
#include "delivery/service.h"
#include "delivery/table_layout.h"
#include "store/meta/peers.h"
#include "stream/streams.h"

#define DEFAULT_TABLE_BUCKET "lake"
#define DEFAULT_NAMESPACE "streams"

// Each commit to a remote catalog costs money, and metadata that Calve does not prune.
enum { LOCAL_FRESHNESS_SECONDS = 5, REMOTE_FRESHNESS_SECONDS = 60, SUFFIX_LENGTH = 6 };

// One pipeline that is being made.
typedef struct {
    delivery_service *service;
    const delivery_dependencies *uses;
    const caller_rights *caller;
    const pipeline_request *request;
    arena *mem;

    channel_settings settings;
    json_t *tags;
    const char *remote_name; // Null for a table of this server.
    const char *own_name;    // Of its role, schema and source. No other pipeline has had it.
    const char *dead_letter_bucket;
    table_bucket table_bucket;

    // What a refusal must take back.
    bool made_source;
    bool made_stream;
    bool made_table_bucket;
    bool made_dead_letter_bucket;
    bool made_role;
} assembly;

bool channel_is_pipeline(const channel *c) {
    return c->settings.kind == DESTINATION_TABLE &&
           strstr(c->settings.role_arn, ":role" PIPELINE_ROLE_PATH) != NULL;
}

static status may(const caller_rights *caller, const char *action, const char *resource_arn,
                  error *err) {
    return caller->check(caller->context, action, &(access_resource){resource_arn}, err);
}

// Settings

static const char *default_table_name(const char *name, arena *mem) {
    char *table = arena_copy_text(mem, name);
    for (char *c = table; *c; c++)
        *c = ascii_is_alnum((uint8_t)*c) ? (char)ascii_lower((uint8_t)*c) : '_';
    return table;
}

static status name_table(assembly *a, error *err) {
    channel_settings *s = &a->settings;
    const char *bucket = DEFAULT_TABLE_BUCKET;
    s->namespace_name = DEFAULT_NAMESPACE;
    s->table_name = default_table_name(s->name, a->mem);
    if (a->request->table) {
        slice rest = slice_text(a->request->table);
        if (!a->remote_name)
            bucket = arena_text(a->mem, slice_cut(&rest, '.'));
        s->namespace_name = arena_text(a->mem, slice_cut(&rest, '.'));
        s->table_name = arena_text(a->mem, rest);
        if (!rest.len || strchr(s->table_name, '.'))
            return refuse(err, "Name the table as %sNAMESPACE.TABLE, not '%s'.",
                          a->remote_name ? "" : "BUCKET.", a->request->table);
    }
    TRY(table_bucket_name_check(bucket, err));
    a->table_bucket = (table_bucket){.region = s->region, .name = bucket};
    if (!a->remote_name)
        s->table_bucket_arn = arn_format(a->mem, "s3tables", s->region, a->uses->profile->account,
                                         "bucket/%s", bucket);
    return OK;
}

static status choose_partitioning(assembly *a, error *err) {
    partition_terms terms = {0};
    if (a->request->partition)
        TRY(partition_terms_parse(a->request->partition, a->mem, &terms, err));
    VEC_EACH (term, &terms)
        VEC_PUSH_IN(a->mem, &a->settings.partitioning, partition_choice_of(*term, a->mem));
    return OK;
}

static status choose_source(assembly *a, error *err) {
    const pipeline_request *request = a->request;
    const char *stray = json_object_iter_key(json_object_iter((json_t *)request->from_settings));
    if (!request->from && stray)
        return refuse(err, "The setting %s is for an outside source, and none is given.", stray);
    if (doc_get(request->from_settings, "source"))
        return refuse(err, "Give the source as from, not among its settings.");
    a->settings.outside = request->from ? a->own_name : NULL;
    a->settings.stream_arn =
        request->from
            ?: arn_format(a->mem, "kinesis", request->region, a->uses->profile->account,
                          "stream/%s", request->name);
    return OK;
}

static status plan(assembly *a, error *err) {
    const pipeline_request *request = a->request;
    const char *account = a->uses->profile->account;
    a->tags = doc_keep(a->mem, json_object());
    doc_set_text(a->tags, OPTION_SCHEMA, "evolve");
    doc_set_text(a->tags, OPTION_TABLE, "shared");
    json_object_update(a->tags, (json_t *)request->tags);
    a->remote_name = doc_text(a->tags, OPTION_DESTINATION);

    char suffix[SUFFIX_LENGTH + 1];
    random_text(suffix, SUFFIX_LENGTH, "abcdefghijklmnopqrstuvwxyz0123456789");
    a->own_name = arena_format(a->mem, "%s-%s", request->name, suffix);
    a->dead_letter_bucket = arena_format(a->mem, "calve-dead-letters-%s", request->region);
    int64_t usual_seconds = a->remote_name ? REMOTE_FRESHNESS_SECONDS : LOCAL_FRESHNESS_SECONDS;
    a->settings = (channel_settings){
        .region = request->region,
        .name = request->name,
        .role_arn =
            identity_arn(a->uses->access, IDENTITY_ROLE, PIPELINE_ROLE_PATH, a->own_name, a->mem),
        .format = RECORDS_JSON,
        .kind = DESTINATION_TABLE,
        .freshness_seconds = request->freshness_seconds ?: usual_seconds,
        .compression = "ZSTD",
        .dead_letter_bucket = {bucket_arn(a->mem, a->dead_letter_bucket, NULL), account},
        .error_prefix = arena_format(a->mem, "%s/", request->name),
    };
    TRY(choose_source(a, err));
    TRY(name_table(a, err));
    return choose_partitioning(a, err);
}

// Steps

static status make_role(assembly *a, error *err) {
    access_resource role = {.arn = a->settings.role_arn};
    TRY(may(a->caller, "iam:CreateRole", role.arn, err));
    TRY(may(a->caller, "iam:PutRolePolicy", role.arn, err));
    VEC_PUSH_IN(a->mem, &role.facts, (access_fact){"iam:PassedToService", CHANNEL_SERVICE});
    TRY(a->caller->check(a->caller->context, "iam:PassRole", &role, err));
    a->made_role = true;
    return pipeline_role_create(a->uses, &a->settings, a->remote_name, err);
}

static status ensure_stream(assembly *a, error *err) {
    const channel_settings *s = &a->settings;
    SCOPED(stream_release) stream *existing = NULL;
    status found = streams_find_arn(a->uses->streams, s->stream_arn, &existing, err);
    if (found.code != ST_NOT_FOUND)
        return found;
    TRY(may(a->caller, "kinesis:CreateStream", s->stream_arn, err));
    stream_request request = {
        .region = s->region,
        .name = s->name,
        .settings = {.is_on_demand = true,
                     .retention_hours = RETENTION_MIN_HOURS,
                     .max_record_kib = RECORD_DEFAULT_KIB},
    };
    TRY(streams_create(a->uses->streams, &request, err));
    a->made_stream = true;
    return OK;
}

// It makes the server call out, so it takes the rights that a destination does.
static status store_source(assembly *a, error *err) {
    const char *resource = remote_arn(a->uses->profile, a->own_name, a->mem);
    TRY(may(a->caller, "calve:CreateDestination", resource, err));
    json_t *settings = doc_keep(a->mem, json_object());
    doc_set_text(settings, "source", a->request->from);
    json_object_update(settings, (json_t *)a->request->from_settings);
    TRY(destinations_add(a->uses->destinations, a->own_name, settings, err));
    a->made_source = true;
    return OK;
}

static status ensure_table_bucket(assembly *a, error *err) {
    table_bucket existing;
    status found = catalog_get_bucket(a->uses->catalog, a->settings.region, a->table_bucket.name,
                                      a->mem, &existing, err);
    if (found.code != ST_NOT_FOUND)
        return found;
    TRY(may(a->caller, "s3tables:CreateTableBucket", a->settings.table_bucket_arn, err));
    TRY(catalog_create_bucket(a->uses->catalog, &a->table_bucket, NULL, a->mem, err));
    a->made_table_bucket = true;
    return OK;
}

static status ensure_dead_letter_bucket(assembly *a, error *err) {
    bucket_info existing;
    status found = buckets_find(a->uses->buckets, a->dead_letter_bucket, a->mem, &existing, err);
    if (found.code != ST_NOT_FOUND)
        return found;
    TRY(may(a->caller, "s3:CreateBucket", a->settings.dead_letter_bucket.arn, err));
    TRY(buckets_create(a->uses->buckets, a->dead_letter_bucket, a->settings.region, NULL, err));
    a->made_dead_letter_bucket = true;
    return OK;
}

static status may_on_schema(const delivery_dependencies *uses, const caller_rights *caller,
                            const char *action, schema_ref ref, error *err) {
    SCOPED(arena_release) arena mem = {0};
    access_resource resource = {0};
    TRY(schema_ref_arns(uses->registry, ref, &mem, &resource.arn, &resource.parent_arn, err));
    return caller->check(caller->context, action, &resource, err);
}

static status register_schema(assembly *a, error *err) {
    const char *region = a->settings.region;
    schema_ref ref = {region, DEFAULT_REGISTRY_NAME, a->own_name};
    TRY(may_on_schema(a->uses, a->caller, "glue:CreateSchema", ref, err));
    schema_request request = {
        .registry = {region, DEFAULT_REGISTRY_NAME},
        .name = a->own_name,
        .mode = COMPATIBILITY_NONE,
        .definition = a->request->schema_text,
    };
    schema_version version;
    TRY(registry_create_schema(a->uses->registry, &request, a->mem, &version, err));
    a->settings.schema_arn = version.owner.arn;
    return OK;
}

static status create_channel(assembly *a, channel *out, error *err) {
    return delivery_create(a->service, &a->settings, a->tags, a->mem, out, err);
}

// With no start given, no record is missed or doubled, whether or not there was a pipeline before.
static status create_seamless_channel(assembly *a, channel *out, error *err) {
    if (doc_get(a->tags, OPTION_START))
        return create_channel(a, out, err);
    if (!a->made_stream && text_equal(doc_text(a->tags, OPTION_TABLE), "shared")) {
        doc_set_text(a->tags, OPTION_START, "resume");
        status resumed = create_channel(a, out, err);
        if (succeeded(resumed) || !error_is(err, "NothingToResume"))
            return resumed;
    }
    doc_set_text(a->tags, OPTION_START, "oldest");
    return create_channel(a, out, err);
}

static status make_channel(assembly *a, channel *out, error *err) {
    TRY(create_seamless_channel(a, out, err));
    error unread; // Then it is as it was first stored, and must keep what it uses.
    if (failed(delivery_describe(a->service, out->arn, a->mem, out, &unread)) ||
        out->state != CHANNEL_FAILED)
        return OK;
    TRY(delivery_delete(a->service, out->arn, err));
    return refuse(err, "%s", out->reason);
}

static status check_name_is_free(assembly *a, error *err) {
    channel_vec channels;
    TRY(delivery_list(a->service, a->settings.region, "", INT64_MAX, a->mem, &channels, err));
    VEC_EACH (c, &channels) {
        if (text_equal(c->settings.name, a->settings.name))
            return fail(err, ST_EXISTS, "A %s named %s already exists.",
                        channel_is_pipeline(c) ? "pipeline" : "channel", a->settings.name);
    }
    return OK;
}

static status assemble(assembly *a, channel *out, error *err) {
    TRY(plan(a, err));
    if (!a->settings.outside)
        TRY(may(a->caller, "kinesis:AssociateStreamsWithChannel", a->settings.stream_arn, err));
    TRY(check_name_is_free(a, err));
    if (a->request->schema_text)
        TRY(register_schema(a, err));
    TRY(make_role(a, err));
    TRY(a->settings.outside ? store_source(a, err) : ensure_stream(a, err));
    if (!a->remote_name)
        TRY(ensure_table_bucket(a, err));
    TRY(ensure_dead_letter_bucket(a, err));
    return make_channel(a, out, err);
}

// Undoing

static status delete_stream(const delivery_dependencies *uses, const char *stream_arn, error *err) {
    SCOPED(stream_release) stream *s = NULL;
    TRY(streams_find_arn(uses->streams, stream_arn, &s, err));
    TRY(stream_delete(s, false, err));
    access_await_change(uses->access); // Its policy has gone with it.
    return OK;
}

static status delete_schema(const delivery_dependencies *uses, const channel_settings *s,
                            error *err) {
    SCOPED(arena_release) arena mem = {0};
    registered_schema deleted;
    return registry_delete_schema(uses->registry, (schema_ref){s->region, .arn = s->schema_arn},
                                  &mem, &deleted, err);
}

static void note_leftover(const delivery_dependencies *uses, status removal, const error *err) {
    if (failed(removal) && removal.code != ST_NOT_FOUND)
        LOG_WARNING(&uses->rt->log, "a part of a pipeline is left over: %s", err->text);
}

static void take_back(const assembly *a) {
    const delivery_dependencies *uses = a->uses;
    error err;
    if (a->made_dead_letter_bucket)
        note_leftover(uses, buckets_delete(uses->buckets, a->dead_letter_bucket, &err), &err);
    if (a->made_table_bucket)
        note_leftover(uses, catalog_delete_bucket(uses->catalog, &a->table_bucket, &err), &err);
    if (a->made_stream)
        note_leftover(uses, delete_stream(uses, a->settings.stream_arn, &err), &err);
    if (a->made_source)
        note_leftover(uses, destinations_remove(uses->destinations, a->own_name, &err), &err);
    if (a->made_role)
        note_leftover(uses, pipeline_role_delete(uses, a->settings.role_arn, &err), &err);
    if (a->settings.schema_arn)
        note_leftover(uses, delete_schema(uses, &a->settings, &err), &err);
}

// Pipelines share buckets, which a refusal may take back, so they come and go one at a time.
#define PIPELINES_LEASE "pipelines"

static void end_turn(delivery_service **service) {
    lease_release((*service)->uses.peers, PIPELINES_LEASE);
    mutex_unlock(&(*service)->pipelines);
}

// End it even after a failure.
static status take_turn(delivery_service *service, error *err) {
    mutex_lock(&service->pipelines);
    bool is_held;
    TRY(lease_await(service->uses.peers, PIPELINES_LEASE, 2 * PEER_SILENCE_MS, &is_held, err));
    return is_held ? OK
                   : fail(err, ST_THROTTLED, "Another node is changing a pipeline. Try again.");
}

status pipeline_create(delivery_service *service, const caller_rights *caller,
                       const pipeline_request *request, arena *mem, channel *out, error *err) {
    if (service->uses.profile->strict_aws)
        return refuse(err, "Under --strict-aws there are no pipelines. Use CreateChannel.");
    SCOPED(end_turn) delivery_service *turn = service;
    TRY(take_turn(turn, err));
    assembly a = {service, &service->uses, caller, request, mem};
    status result = assemble(&a, out, err);
    if (failed(result))
        take_back(&a);
    return result;
}

static bool has_own_schema(const channel_settings *s) {
    return text_ends_with(s->schema_arn, strrchr(s->role_arn, '/'));
}

status pipeline_delete(delivery_service *service, const caller_rights *caller, const channel *c,
                       bool with_stream, error *err) {
    const delivery_dependencies *uses = &service->uses;
    const channel_settings *s = &c->settings;
    SCOPED(arena_release) arena mem = {0};
    if (s->outside && with_stream)
        return refuse(err, "%s is not this server's, and Calve does not delete it.", s->stream_arn);
    if (s->outside)
        TRY(may(caller, "calve:DeleteDestination", remote_arn(uses->profile, s->outside, &mem),
                err));
    TRY(may(caller, "iam:DeleteRolePolicy", s->role_arn, err));
    TRY(may(caller, "iam:DeleteRole", s->role_arn, err));
    if (has_own_schema(s))
        TRY(may_on_schema(uses, caller, "glue:DeleteSchema",
                          (schema_ref){s->region, .arn = s->schema_arn}, err));
    if (with_stream)
        TRY(may(caller, "kinesis:DeleteStream", s->stream_arn, err));

    SCOPED(end_turn) delivery_service *turn = service;
    TRY(take_turn(turn, err));
    TRY(delivery_delete(service, c->arn, err));
    note_leftover(uses, pipeline_role_delete(uses, s->role_arn, err), err);
    if (has_own_schema(s))
        note_leftover(uses, delete_schema(uses, s, err), err);
    if (s->outside)
        note_leftover(uses, destinations_remove(uses->destinations, s->outside, err), err);
    if (with_stream)
        TRY_IN(delete_stream(uses, s->stream_arn, err), err, "The stream alone is left");
    return OK;
}
