#include "delivery/table_layout.h"

#include "delivery/options.h"
#include "delivery/role.h"

static const struct {
    const char *name; // One that ends with "_" is followed by a number.
    transform_kind kind;
} spellings[] = {
    {"TIME_HOUR", TRANSFORM_HOUR},     {"TIME_DAY", TRANSFORM_DAY},
    {"TIME_MONTH", TRANSFORM_MONTH},   {"TIME_YEAR", TRANSFORM_YEAR},
    {"IDENTITY", TRANSFORM_IDENTITY},  {"BUCKET_", TRANSFORM_BUCKET},
    {"TRUNCATE_", TRANSFORM_TRUNCATE},
};

static bool is_time_transform(transform t) {
    return t.kind >= TRANSFORM_YEAR && t.kind <= TRANSFORM_HOUR;
}

static status transform_of(const char *name, transform *out, error *err) {
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        slice rest = slice_text(name);
        uint64_t number = 0;
        if (!slice_skip_prefix(&rest, slice_text(spellings[i].name)))
            continue;
        bool is_whole = text_ends_with(spellings[i].name, "_")
                            ? slice_to_u64(rest, &number) && number > 0 && number <= INT32_MAX
                            : rest.len == 0;
        *out = (transform){spellings[i].kind, (int32_t)number};
        if (is_whole)
            return OK;
    }
    return refuse(err,
                  "Transform %s is unknown. Use TIME_HOUR, TIME_DAY, TIME_MONTH, TIME_YEAR, "
                  "IDENTITY, BUCKET_<n> or TRUNCATE_<n>, with n from 1.",
                  name);
}

partition_choice partition_choice_of(partition_term term, arena *mem) {
    size_t i = 0;
    while (spellings[i].kind != term.transform.kind)
        INVARIANT(++i < COUNT_OF(spellings));
    const char *name = spellings[i].name;
    if (text_ends_with(name, "_"))
        name = arena_format(mem, "%s%d", name, term.transform.parameter);
    return (partition_choice){name, term.source};
}

status partitioning_check(const channel_settings *s, bool strict_aws, error *err) {
    if (strict_aws && s->partitioning.len == 0)
        return refuse(err, "PartitionSpec is required.");
    if (strict_aws &&
        (s->partitioning.len > 1 || !text_equal(s->partitioning.items[0].transform, "TIME_HOUR")))
        return refuse(err, "PartitionSpec should contain exactly 1 field, with the Transform "
                           "TIME_HOUR.");
    VEC_EACH (choice, &s->partitioning) {
        transform parsed;
        TRY(transform_of(choice->transform, &parsed, err));
    }
    return OK;
}

static status terms_of(const channel_settings *s, arena *mem, partition_terms *out, error *err) {
    *out = (partition_terms){0};
    VEC_EACH (choice, &s->partitioning) {
        partition_term term = {.source = arena_lower(mem, slice_text(choice->source))};
        TRY(transform_of(choice->transform, &term.transform, err));
        VEC_PUSH_IN(mem, out, term);
    }
    return OK;
}

static status check_source(const channel *c, const schema *s, const char *source, bool strict_aws,
                           arena *mem, error *err) {
    const field *found = schema_find_path(s, arena_lower(mem, slice_text(source)));
    if (!found && !c->schema_text)
        return refuse(err,
                      "The type of the partition column %s is unknown. Give a schema, or "
                      "partition by time alone.",
                      source);
    if (!found)
        return refuse(err, "The partition column %s is not in the schema.", source);
    if (strict_aws && (found->parent != &s->root || found->type.kind != TYPE_TIMESTAMPTZ))
        return refuse(err,
                      "The partition column %s must be a top-level string with the format "
                      "date-time.",
                      source);
    return OK;
}

static status convert(const channel *c, const char *text, const json_schema_options *options,
                      arena *mem, record_schema *out, error *err) {
    if (failed(json_schema_convert(slice_text(text), options, mem, out, err)))
        return refuse(err, "The schema %s cannot be a table's: %s", c->settings.schema_arn,
                      err->text);
    return OK;
}

status sorting_of(const channel_settings *s, arena *mem, sort_terms *out, error *err) {
    if (failed(sort_terms_parse(doc_text(s->options, OPTION_SORT), mem, out, err)))
        return refuse(err, "The tag " OPTION_SORT " is wrong: %s", err->text);
    return OK;
}

static status bind_sorting(const channel_settings *s, const schema *columns, arena *mem,
                           sort_order *out, error *err) {
    sort_terms terms;
    TRY(sorting_of(s, mem, &terms, err));
    if (succeeded(sort_terms_bind(&terms, columns, mem, out, err)))
        return OK;
    *out = (sort_order){0};
    if (settings_evolve(s) && error_is(err, "NoSuchColumn"))
        return OK;
    return refuse(err, "The tag " OPTION_SORT " does not suit the schema: %s", err->text);
}

status table_layout_of(const channel *c, bool strict_aws, arena *mem, table_layout *out,
                       error *err) {
    const channel_settings *s = &c->settings;
    json_schema_options options = {
        .strict_aws = strict_aws,
        .use_variant = text_equal(doc_text(s->options, OPTION_FORMAT_VERSION), "3"),
    };
    partition_terms terms;
    TRY(terms_of(s, mem, &terms, err));
    for (size_t i = 0; i < terms.len; i++) {
        // As on AWS. The sources of Calve's further transforms may stay optional.
        if (is_time_transform(terms.items[i].transform))
            VEC_PUSH_IN(mem, &options.required_paths, s->partitioning.items[i].source);
    }

    *out = (table_layout){0};
    if (c->schema_text)
        TRY(convert(c, c->schema_text, &options, mem, &out->records, err));
    else
        TRY(partition_terms_declare(&terms, mem, &out->records.schema, err));
    VEC_EACH (choice, &s->partitioning)
        TRY(check_source(c, out->records.schema, choice->source, strict_aws, mem, err));
    if (failed(partition_terms_bind(&terms, out->records.schema, mem, &out->spec, err)))
        return refuse(err, "PartitionSpec does not suit the schema: %s", err->text);
    return bind_sorting(s, out->records.schema, mem, &out->order, err);
}

status table_layout_agrees(const channel *c, const table_metadata *m, arena *mem, error *err) {
    const channel_settings *s = &c->settings;
    partition_terms terms;
    TRY(terms_of(s, mem, &terms, err));
    if (terms.len && !partition_terms_match(&terms, m->spec, m->schema))
        return refuse(err,
                      "The table %s.%s exists, and is partitioned otherwise. Give no partitioning, "
                      "to use the table's.",
                      s->namespace_name, s->table_name);
    const char *version = doc_text(s->options, OPTION_FORMAT_VERSION);
    if (version && !text_equal(version, arena_format(mem, "%d", m->format_version)))
        return refuse(err, "The table %s.%s exists, and has the format version %d.",
                      s->namespace_name, s->table_name, m->format_version);
    sort_order order;
    TRY(bind_sorting(s, m->schema, mem, &order, err));
    record_schema converted;
    return c->schema_text
               ? convert(c, c->schema_text, &(json_schema_options){0}, mem, &converted, err)
               : OK;
}

status latest_schema_version(const delivery_dependencies *uses, const channel *c, arena *mem,
                             schema_version *out, error *err) {
    version_ref latest = {{c->settings.region, .arn = c->settings.schema_arn}, .latest = true};
    TRY(registry_get_version(uses->registry, latest, mem, out, err));
    return role_may(uses, c, "glue:GetSchemaVersion", out->owner.arn, out->owner.registry_arn, err);
}

status declared_schema(const delivery_dependencies *uses, const channel *c, const table_metadata *m,
                       arena *mem, const record_schema **out, error *err) {
    *out = NULL;
    if (!c->schema_text)
        return OK;
    record_schema *declared = ARENA_NEW(mem, record_schema);
    *out = declared;
    json_schema_options options = {.use_variant = m->format_version >= 3};
    if (settings_evolve(&c->settings)) {
        schema_version latest;
        status found = latest_schema_version(uses, c, mem, &latest, err);
        // A version that no table can have pauses the channel, until a better one follows it.
        if (found.code != ST_NOT_FOUND)
            return failed(found) ? found
                                 : convert(c, latest.definition, &options, mem, declared, err);
    }
    return convert(c, c->schema_text, &options, mem, declared, err);
}
