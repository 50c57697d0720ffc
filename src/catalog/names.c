// The rules for names, ARNs and locations.
#include "base/arn.h"
#include "catalog/internal.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

enum { BUCKET_NAME_MIN = 3, BUCKET_NAME_MAX = 63, NAME_MAX_BYTES = 255 };

static bool is_made_of(const char *name, const char *alphabet, size_t min, size_t max) {
    size_t length = strlen(name);
    return length >= min && length <= max && strspn(name, alphabet) == length;
}

static const char *bucket_name_fault(const char *name) {
    static const char *const prefixes[] = {"xn--", "sthree-", "amzn-s3-demo-", "aws"};
    static const char *const suffixes[] = {"-s3alias", "--ol-s3", "--x-s3", WAREHOUSE_SUFFIX};
    if (!is_made_of(name, LOWER_AND_DIGITS "-", BUCKET_NAME_MIN, BUCKET_NAME_MAX))
        return "must be 3 to 63 lower-case letters, digits and hyphens";
    if (text_starts_with(name, "-") || text_ends_with(name, "-"))
        return "must start and end with a letter or a digit";
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(name, prefixes[i]))
            return "must not start with xn--, sthree-, amzn-s3-demo- or aws";
    }
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (text_ends_with(name, suffixes[i]))
            return "must not end with -s3alias, --ol-s3, --x-s3 or --table-s3";
    }
    return NULL;
}

static const char *table_name_fault(const char *name) {
    if (!is_made_of(name, LOWER_AND_DIGITS "_", 1, NAME_MAX_BYTES))
        return "must be 1 to 255 lower-case letters, digits and underscores";
    return text_starts_with(name, "_") ? "must start with a letter or a digit" : NULL;
}

static status refuse_name(const char *what, const char *name, const char *fault, error *err) {
    if (!fault)
        return OK;
    return fail(err, ST_INVALID, "The specified %s name is not valid: \"%.300s\" %s.", what, name,
                fault);
}

status table_bucket_name_check(const char *name, error *err) {
    return refuse_name("bucket", name, bucket_name_fault(name), err);
}

status namespace_name_check(const char *name, error *err) {
    bool is_reserved = text_starts_with(name, "aws");
    return refuse_name("namespace", name,
                       is_reserved ? "must not start with aws" : table_name_fault(name), err);
}

status table_name_check(const char *name, error *err) {
    return refuse_name("table", name, table_name_fault(name), err);
}

status iceberg_name_check(const char *name, error *err) {
    if (is_made_of(name, LOWER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_-", 1, NAME_MAX_BYTES))
        return OK;
    return fail(err, ST_INVALID,
                "The name \"%.300s\" must be 1 to 255 letters, digits, underscores and hyphens.",
                name);
}

status table_bucket_arn_parse(const char *text, arena *mem, const char **region,
                              const char **account, const char **name, error *err) {
    arn parts;
    if (!arn_parse(text, mem, &parts) || !text_equal(parts.service, "s3tables") ||
        !text_starts_with(parts.resource, "bucket/") ||
        !is_made_of(parts.resource + strlen("bucket/"), LOWER_AND_DIGITS "_-", BUCKET_NAME_MIN,
                    BUCKET_NAME_MAX))
        return fail(err, ST_INVALID,
                    "The specified table bucket ARN is not valid: \"%.300s\" is not of the form "
                    "arn:aws:s3tables:REGION:ACCOUNT:bucket/NAME.",
                    text);
    *region = parts.region;
    *account = parts.account;
    *name = parts.resource + strlen("bucket/");
    return OK;
}

bool location_is_within(const char *location, const char *root) {
    slice rest = slice_text(location);
    if (!slice_skip_prefix(&rest, slice_text(root)) || (rest.len > 0 && rest.ptr[0] != '/'))
        return false;
    while (rest.len > 0) {
        slice segment = slice_cut(&rest, '/');
        if (slice_is(segment, ".") || slice_is(segment, ".."))
            return false;
    }
    return true;
}

static const field *find_capitalised(const field *parent) {
    for (size_t i = 0; i < parent->child_count; i++) {
        const field *child = &parent->children[i];
        const field *found =
            strpbrk(child->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") ? child : find_capitalised(child);
        if (found)
            return found;
    }
    return NULL;
}

const char *schema_warning(const schema *s, arena *mem) {
    const field *capitalised = find_capitalised(&s->root);
    if (!capitalised)
        return NULL;
    return arena_format(mem,
                        "column %s has a capital letter in its name; on AWS, Glue and Athena would "
                        "hide this table",
                        capitalised->path);
}
