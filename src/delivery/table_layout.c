#include "delivery/table_layout.h"

static bool is_time_transform(transform t) {
    return t.kind >= TRANSFORM_YEAR && t.kind <= TRANSFORM_HOUR;
}

static status transform_of(const char *name, transform *out, error *err) {
    static const struct {
        const char *name; // One that ends with "_" is followed by a number.
        transform_kind kind;
    } spellings[] = {
        {"TIME_HOUR", TRANSFORM_HOUR},     {"TIME_DAY", TRANSFORM_DAY},
        {"TIME_MONTH", TRANSFORM_MONTH},   {"TIME_YEAR", TRANSFORM_YEAR},
        {"IDENTITY", TRANSFORM_IDENTITY},  {"BUCKET_", TRANSFORM_BUCKET},
        {"TRUNCATE_", TRANSFORM_TRUNCATE},
    };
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

static status bind_source(const schema *s, const char *source, bool strict_aws, arena *mem,
                          partition_field *into, error *err) {
    const field *found = schema_find_path(s, arena_lower(mem, slice_text(source)));
    if (!found)
        return refuse(err, "The partition column %s is not in the schema.", source);
    if (strict_aws && (found->parent != &s->root || found->type.kind != TYPE_TIMESTAMPTZ))
        return refuse(err,
                      "The partition column %s must be a top-level string with the format "
                      "date-time.",
                      source);
    into->source_id = found->id;
    into->name = transform_field_name(into->transform, found->path, mem);
    return OK;
}

static bool is_name_taken(const partition_field *fields, size_t index, const schema *s) {
    const partition_field *own = &fields[index];
    for (size_t i = 0; i < index; i++) {
        bool is_repeat = fields[i].source_id == own->source_id &&
                         transform_equal(fields[i].transform, own->transform);
        if (!is_repeat && text_equal(fields[i].name, own->name))
            return true;
    }
    const field *namesake = schema_find_path(s, own->name);
    return namesake && namesake->id != own->source_id;
}

// CreateChannel cannot name a partition field, so one whose usual name is taken gets a number.
static void make_name_free(partition_field *fields, size_t index, const schema *s, arena *mem) {
    const char *usual = fields[index].name;
    for (int number = 2; is_name_taken(fields, index, s); number++)
        fields[index].name = arena_format(mem, "%s_%d", usual, number);
}

status table_layout_of(const channel *c, bool strict_aws, arena *mem, table_layout *out,
                       error *err) {
    const channel_settings *s = &c->settings;
    json_schema_options options = {
        .strict_aws = strict_aws,
        .use_variant = text_equal(doc_text(s->options, OPTION_FORMAT_VERSION), "3"),
    };
    partition_field *fields = ARENA_ARRAY(mem, partition_field, s->partitioning.len);
    out->spec = (partition_spec){.fields = fields, .field_count = s->partitioning.len};
    for (size_t i = 0; i < s->partitioning.len; i++) {
        fields[i].field_id = FIRST_PARTITION_FIELD_ID + (int32_t)i;
        TRY(transform_of(s->partitioning.items[i].transform, &fields[i].transform, err));
        // As on AWS. The sources of Calve's further transforms may stay optional.
        if (is_time_transform(fields[i].transform))
            VEC_PUSH_IN(mem, &options.required_paths, s->partitioning.items[i].source);
    }

    if (failed(json_schema_convert(slice_text(c->schema_text), &options, mem, &out->records, err)))
        return refuse(err, "The schema %s cannot be a table's: %s", s->schema_arn, err->text);
    for (size_t i = 0; i < s->partitioning.len; i++) {
        TRY(bind_source(out->records.schema, s->partitioning.items[i].source, strict_aws, mem,
                        &fields[i], err));
        make_name_free(fields, i, out->records.schema, mem);
    }
    if (failed(partition_spec_check(&out->spec, out->records.schema, err)))
        return refuse(err, "PartitionSpec does not suit the schema: %s", err->text);
    return OK;
}
