// The channels that feed a table, and rolling the table back without leaving them out of step.
#include "delivery/channel_source.h"
#include "delivery/table_position.h"
#include "format/json/infer.h"
#include "maintenance/internal.h"
#include "maintenance/retention.h"
#include "stream/source.h"
#include "table/commit.h"
#include "table/storage.h"

#include <inttypes.h>

enum { MAX_ATTEMPTS = 20 };

static const char *property_of(const channel *c, arena *mem) {
    return position_property(c->id, mem);
}

status feeds_find(maintenance_service *service, const table_metadata *m, arena *mem,
                  channel_vec *out, error *err) {
    channel_vec all;
    TRY(delivery_list(service->uses.delivery, NULL, "", INT64_MAX, mem, &all, err));
    *out = (channel_vec){0};
    VEC_EACH (c, &all)
        if (metadata_property(m, property_of(c, mem)))
            VEC_PUSH_IN(mem, out, *c);
    return OK;
}

// The position that a snapshot's rows reach, from its summary or its nearest ancestor's; else null.
// *oldest is the last snapshot looked at.
static const char *position_at(const table_metadata *m, const snapshot *s, const char *property,
                               arena *mem, const snapshot **oldest) {
    for (;;) {
        *oldest = s;
        const char *text = doc_text(snapshot_summary(s, mem), property);
        const snapshot *parent = metadata_find_snapshot(m, s->parent_id);
        if (text || !parent || parent->sequence_number >= s->sequence_number)
            return text;
        s = parent;
    }
}

static status is_in_step(const table_metadata *m, const channel *c, bool *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *property = property_of(c, &mem);
    position stored;
    TRY(position_decode(metadata_property(m, property) ?: "", &mem, &stored, err));
    *out = main_holds_position(m, property, &stored);
    return OK;
}

status feeds_check(const table_metadata *m, const channel_vec *feeds, error *err) {
    VEC_EACH (c, feeds) {
        bool in_step;
        TRY(is_in_step(m, c, &in_step, err));
        if (!in_step)
            return fail(err, ST_CONFLICT,
                        "The table was rolled back past the last commit of channel %s. Finish that "
                        "with calve rollback and --redeliver or --discard.",
                        c->settings.name);
    }
    return OK;
}

static status hold_from(channel_source *source, const json_t *place, const json_t *held,
                        error *err) {
    bool is_held;
    TRY(source_has_reached(source, place, held, &is_held, err));
    if (is_held)
        return OK;
    TRY(source_release(source, place, err)); // Moves the channel's hold back.
    return check_place_is_retained(source, place, err);
}

static status check_retained(const maintenance_dependencies *uses, job *j, const channel *c,
                             const json_t *place, error *err) {
    position now;
    TRY(position_decode(metadata_property(j->table.metadata, property_of(c, &j->mem)), &j->mem,
                        &now, err));
    SCOPED(source_close) channel_source *source = NULL;
    TRY(delivery_open_source(uses->delivery, c, &source, err));
    status result = hold_from(source, place, now.place, err);
    if (failed(result) && error_is(err, "PositionTrimmed"))
        return fail(err, ST_INVALID,
                    "The stream of channel %s no longer holds all the records since that snapshot, "
                    "so they cannot be delivered again.",
                    c->settings.name);
    return result;
}

// Where the channel stood when `target` was current.
static status find_place(const maintenance_dependencies *uses, job *j, const channel *c,
                         const snapshot *target, const json_t **out, error *err) {
    const snapshot *oldest;
    const char *text =
        position_at(j->table.metadata, target, property_of(c, &j->mem), &j->mem, &oldest);
    if (!text && oldest->parent_id != NO_SNAPSHOT)
        return fail(err, ST_INVALID,
                    "Where channel %s stood at that snapshot has expired. Choose a snapshot that "
                    "the channel committed.",
                    c->settings.name);
    if (!text) {
        channel whole;
        TRY(delivery_describe(uses->delivery, c->arn, &j->mem, &whole, err));
        text = whole.position;
    }
    position then;
    TRY(position_decode(text, &j->mem, &then, err));
    *out = then.place;
    return check_retained(uses, j, c, then.place, err);
}

static bool is_of_feed(const char *property, const channel_vec *feeds, arena *mem) {
    VEC_EACH (c, feeds)
        if (text_equal(property, property_of(c, mem)))
            return true;
    return false;
}

// A channel goes back no further than its own start, even one that resumed where another ended.
static status check_feeds_cover(const table_metadata *m, const channel_vec *feeds,
                                const snapshot *target, error *err) {
    SCOPED(arena_release) arena mem = {0};
    table_metadata then = *m;
    then.current_snapshot = target;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)m->properties, key, value) {
        if (!is_position_property(key) || is_of_feed(key, feeds, &mem))
            continue;
        position last;
        TRY(position_decode(json_string_value(value), &mem, &last, err));
        if (main_holds_position(m, key, &last) && !main_holds_position(&then, key, &last))
            return fail(err, ST_INVALID,
                        "A channel that is not here any more delivered records after that "
                        "snapshot, and they cannot be delivered again. Choose a later snapshot, "
                        "or --discard.");
    }
    return OK;
}

// Widening gives a column a new id, so the files of one side read as nulls on the other.
static bool is_across_widening(const schema *a, const schema *b) {
    for (size_t i = 0; i < a->leaf_count; i++) {
        const field *one = a->leaves[i];
        const field *other = schema_find_path(b, one->path);
        if (!other || schema_find_id(b, one->id))
            continue;
        if ((one->type.kind == TYPE_LONG && other->type.kind == TYPE_DOUBLE) ||
            (one->type.kind == TYPE_DOUBLE && other->type.kind == TYPE_LONG))
            return true;
    }
    return false;
}

// The current schema if it can read the snapshot, and otherwise the newest that can.
static const schema *schema_for(const table_metadata *m, const snapshot *target) {
    const schema *then = metadata_find_schema(m, target->schema_id);
    if (!then || !is_across_widening(then, m->schema))
        return m->schema;
    const schema *newest = then;
    VEC_EACH (other, &m->schemas)
        if ((*other)->id > newest->id && !is_across_widening(then, *other))
            newest = *other;
    return newest;
}

static void add_schema_move(table_change change, const table_metadata *m, const schema *next,
                            arena *mem) {
    json_t *updates = (json_t *)change.updates;
    doc_append((json_t *)change.requirements,
               json_pack("{ss si}", "type", "assert-current-schema-id", "current-schema-id",
                         m->schema->id));
    if (next == m->schema)
        return;
    doc_append(updates,
               json_pack("{ss si}", "action", "set-current-schema", "schema-id", next->id));
    field_rules rules = {0};
    inferred_fields_from_property(m->schema, metadata_property(m, INFERRED_FIELDS_PROPERTY), mem,
                                  &rules);
    if (rules.len > 0)
        doc_append(updates, json_pack("{ss s{ss}}", "action", "set-properties", "updates",
                                      INFERRED_FIELDS_PROPERTY,
                                      inferred_fields_to_property(next, &rules, mem)));
}

static status move_main(job *j, const snapshot *target, error *err) {
    status result = OK;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        TRY(job_load(j, err));
        const snapshot_ref *before = metadata_find_ref(j->table.metadata, MAIN_BRANCH);
        snapshot_ref after = before ? *before : (snapshot_ref){.name = MAIN_BRANCH};
        after.snapshot_id = target->id;
        json_t *update;
        table_change change =
            change_on_head(j->table.metadata, "set-snapshot-ref", &j->mem, &update);
        doc_set_text(update, "ref-name", MAIN_BRANCH);
        json_object_update_new(update, snapshot_ref_to_json(&after));
        add_schema_move(change, j->table.metadata, schema_for(j->table.metadata, target), &j->mem);
        result = client_commit(j->catalog, j->name, change, &j->mem, &j->table, err);
        if (result.code != ST_CONFLICT)
            break;
    }
    return result;
}

// A channel that is out of step delivers nothing, so only another rollback can move its position.
static status check_positions_stand(void *context, const table_metadata *current, error *err) {
    const char *property;
    json_t *text;
    json_object_foreach ((json_t *)context, property, text) {
        if (!text_equal(metadata_property(current, property), json_string_value(text)))
            return fail(err, ST_CONFLICT, "Another rollback of the table came first.");
    }
    return OK;
}

// `places` has one for each feed: null to go on from where it is.
static status bring_into_step(job *j, const channel_vec *feeds, const json_t *const *places,
                              error *err) {
    const table_metadata *m = j->table.metadata;
    json_t *moved = doc_keep(&j->mem, json_object());
    json_t *before = doc_keep(&j->mem, json_object());
    for (size_t i = 0; i < feeds->len; i++) {
        bool in_step;
        TRY(is_in_step(m, &feeds->items[i], &in_step, err));
        if (in_step)
            continue;
        const char *property = property_of(&feeds->items[i], &j->mem);
        position next;
        TRY(position_decode(metadata_property(m, property), &j->mem, &next, err));
        doc_set_text(before, property, metadata_property(m, property));
        next.place = places[i] ?: next.place;
        next.after_sequence = m->last_sequence_number;
        next.is_undone = false;
        doc_set_text(moved, property, position_encode(&next, &j->mem));
    }
    if (!json_object_size(moved))
        return OK;
    commit_request request = {.properties = moved,
                              .summary = moved,
                              .precondition = check_positions_stand,
                              .context = before};
    return table_commit(j->rt, j->catalog, j->name, &j->table, &request, &j->mem, &j->table, err);
}

static status check_choice(const maintenance_request *request, const channel_vec *feeds,
                           error *err) {
    if (feeds->len && request->undone == UNDONE_UNSPECIFIED)
        return fail(err, ST_INVALID,
                    "Channel %s feeds this table. Say what becomes of the records that it has "
                    "delivered since: --redeliver or --discard.",
                    feeds->items->settings.name);
    if (!feeds->len && request->undone == UNDONE_REDELIVER)
        return fail(err, ST_INVALID, "No channel feeds this table, so none can deliver again.");
    return OK;
}

status roll_back(const table_visit *visit, job *j, const channel_vec *feeds, error *err) {
    const maintenance_request *request = visit->request;
    const maintenance_dependencies *uses = &visit->service->uses;
    const table_metadata *m = j->table.metadata;
    const snapshot *target = metadata_find_snapshot(m, request->snapshot_id);
    if (!target)
        return fail(err, ST_NOT_FOUND, "The table has no snapshot %" PRId64 ".",
                    request->snapshot_id);
    TRY(check_choice(request, feeds, err));
    if (request->undone == UNDONE_REDELIVER)
        TRY(check_feeds_cover(m, feeds, target, err));
    manifest_file_vec readable = {0};
    TRY(storage_list_manifests(&j->table, target, &j->mem, &readable, err));
    const json_t **places = ARENA_ARRAY(&j->mem, const json_t *, feeds->len);
    for (size_t i = 0; i < feeds->len && request->undone == UNDONE_REDELIVER; i++)
        TRY(find_place(uses, j, &feeds->items[i], target, &places[i], err));

    if (m->current_snapshot)
        doc_set_text(request->report, "previousSnapshotId",
                     arena_format(&j->mem, "%" PRId64, m->current_snapshot->id));
    TRY(move_main(j, target, err));
    TRY(bring_into_step(j, feeds, places, err));
    if (feeds->len)
        delivery_flush(uses->delivery, feeds, NULL, NULL);
    return OK;
}
