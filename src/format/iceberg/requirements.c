// The wording of failures is that of Iceberg's Java library, whose tests and users look for it.
#include "format/iceberg/members.h"
#include "format/iceberg/metadata_update.h"

#include <inttypes.h>

#define UNMET(err, ...) fail(err, ST_CONFLICT, "Requirement failed: " __VA_ARGS__)

static status check_uuid(const table_metadata *base, const json_t *requirement, error *err) {
    const char *uuid;
    TRY(doc_need_text(requirement, "uuid", &uuid, err));
    if (!slice_equal_folded(slice_text(uuid), slice_text(base->uuid)))
        return UNMET(err, "UUID does not match: expected %s != %s", uuid, base->uuid);
    return OK;
}

static status check_ref(const table_metadata *base, const json_t *requirement, error *err) {
    const char *name;
    int64_t expected = NO_SNAPSHOT;
    TRY(doc_need_text(requirement, "ref", &name, err));
    TRY(optional_int(requirement, "snapshot-id", &expected, err));
    const snapshot_ref *ref = base ? metadata_find_ref(base, name) : NULL;
    if (expected == (ref ? ref->snapshot_id : NO_SNAPSHOT))
        return OK;
    if (!ref)
        return UNMET(err, "branch or tag %s is missing, expected %" PRId64, name, expected);
    const char *type = ref->is_tag ? "tag" : "branch";
    if (expected == NO_SNAPSHOT)
        return UNMET(err, "%s %s was created concurrently", type, name);
    return UNMET(err, "%s %s has changed: expected id %" PRId64 " != %" PRId64, type, name,
                 expected, ref->snapshot_id);
}

static status check_id(const table_metadata *base, const char *type, const json_t *requirement,
                       error *err) {
    const struct {
        const char *type;
        const char *key;
        const char *what;
        int32_t actual;
    } ids[] = {
        {"assert-last-assigned-field-id", "last-assigned-field-id", "last assigned field id",
         base->last_column_id},
        {"assert-current-schema-id", "current-schema-id", "current schema", base->schema->id},
        {"assert-last-assigned-partition-id", "last-assigned-partition-id",
         "last assigned partition id", base->last_partition_id},
        {"assert-default-spec-id", "default-spec-id", "default partition spec", base->spec->id},
        {"assert-default-sort-order-id", "default-sort-order-id", "default sort order",
         base->order->id},
    };
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        if (!text_equal(type, ids[i].type))
            continue;
        int64_t expected;
        TRY(doc_need_int(requirement, ids[i].key, &expected, err));
        if (expected == ids[i].actual)
            return OK;
        return UNMET(err, "%s changed: expected id %" PRId64 " != %d", ids[i].what, expected,
                     ids[i].actual);
    }
    return fail(err, ST_INVALID, "\"%s\" is not a requirement that a table can have", type);
}

static status check_one(const table_metadata *base, const json_t *requirement, error *err) {
    const char *type;
    TRY_IN(doc_need_text(requirement, "type", &type, err), err, "requirement");
    if (text_equal(type, "assert-create"))
        return base ? UNMET(err, "table already exists") : OK;
    if (text_equal(type, "assert-ref-snapshot-id"))
        return check_ref(base, requirement, err);
    if (!base)
        return fail(err, ST_INVALID, "%s cannot be required of a table being created", type);
    if (text_equal(type, "assert-table-uuid"))
        return check_uuid(base, requirement, err);
    return check_id(base, type, requirement, err);
}

status requirements_check(const table_metadata *base, const json_t *requirements, error *err) {
    for (size_t i = 0; i < json_array_size(requirements); i++)
        TRY(check_one(base, json_array_get(requirements, i), err));
    return OK;
}

bool requirements_ask_to_create(const json_t *requirements) {
    for (size_t i = 0; i < json_array_size(requirements); i++) {
        if (text_equal(doc_text(json_array_get(requirements, i), "type"), "assert-create"))
            return true;
    }
    return false;
}
