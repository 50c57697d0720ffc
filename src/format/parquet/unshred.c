#include "format/parquet/unshred.h"

#include "base/memory.h"
#include "base/vec.h"
#include "format/column/variant.h"

#define MAX_VARIANT_BYTES (256 * MIB) // For all of a batch.

status unshred_check(const file_field *group, error *err) {
    const file_field *value = file_field_child(group, "value");
    const file_field *typed = file_field_child(group, "typed_value");
    bool is_group = group->type.kind == TYPE_STRUCT || group->type.kind == TYPE_VARIANT;
    if (!is_group || (value && value->type.kind != TYPE_BINARY) ||
        (typed && (typed->type.kind == TYPE_MAP || typed->type.kind == TYPE_VARIANT)))
        return fail(err, ST_INVALID, "\"%s\" is not shredded as a variant must be", group->name);
    for (size_t i = 0; typed && i < typed->child_count; i++)
        TRY(unshred_check(&typed->children[i], err));
    return OK;
}

typedef struct {
    size_t first_column;
    column_cursor *cursors;
    variant_table names;
    buffer *out;
    VEC(variant_slot) slots; // Of all the containers that are open, innermost last.
    bool failed;
} assembler;

static column_cursor *cursor_of(assembler *a, const file_field *f) {
    return &a->cursors[f->first_column - a->first_column];
}

static datum take(assembler *a, column_cursor *at) {
    a->failed |= at->entry == at->source->entry_count;
    return a->failed ? (datum){.is_null = true} : column_next(at);
}

static void skip_entry(assembler *a, const file_field *f) {
    for (size_t i = 0; i < f->column_count; i++)
        take(a, cursor_of(a, f) + i);
}

static bool is_defined(assembler *a, const file_field *f, uint8_t level) {
    const column_cursor *at = cursor_of(a, f);
    a->failed |= at->entry == at->source->entry_count;
    return !a->failed && (level == 0 || at->source->def_levels.ptr[at->entry] >= level);
}

static bool put_group(assembler *a, const file_field *group);

static void end_container(assembler *a, size_t start, size_t first_slot, bool is_object) {
    size_t count = a->slots.len - first_slot;
    variant_put_container(a->out, start, is_object, count ? a->slots.items + first_slot : NULL,
                          count);
    a->slots.len = first_slot;
}

static void put_array(assembler *a, const file_field *list) {
    const file_field *element = list->children;
    const column_cursor *at = cursor_of(a, list);
    size_t start = a->out->len;
    size_t first_slot = a->slots.len;
    bool has_more = is_defined(a, list, element->slot_level);
    if (!has_more)
        skip_entry(a, list);
    while (has_more && !a->failed) {
        VEC_PUSH(&a->slots, (variant_slot){.start = a->out->len});
        if (!put_group(a, element))
            buffer_append(a->out, VARIANT_NULL);
        a->failed |= a->slots.len * sizeof(variant_slot) > MAX_VARIANT_BYTES;
        has_more = at->entry < at->source->entry_count &&
                   at->source->rep_levels.ptr[at->entry] >= element->rep_level;
    }
    end_container(a, start, first_slot, false);
}

static size_t id_of_name(assembler *a, const char *wanted) {
    slice name = {0};
    for (size_t id = 0; variant_name(&a->names, id, &name); id++)
        if (slice_is(name, wanted))
            return id;
    a->failed = true;
    return 0;
}

// Adds the members of an object that were left in the variant encoding.
static void put_unshredded_members(assembler *a, const file_field *typed, slice encoded) {
    variant_value object;
    a->failed |= !variant_read(encoded, &object) || object.type.kind != TYPE_STRUCT;
    size_t data_start = a->out->len;
    buffer_append(a->out, object.members.data);
    for (size_t i = 0; i < object.members.count && !a->failed; i++) {
        variant_slot slot = {.name_id = variant_member_name_id(&object, i)};
        variant_value member;
        a->failed = !variant_name(&a->names, slot.name_id, &slot.name) ||
                    !variant_member(&object, i, &member);
        for (size_t k = 0; k < typed->child_count; k++)
            a->failed |= slice_is(slot.name, typed->children[k].name);
        if (a->failed)
            return;
        slot.start = data_start + (size_t)(member.bytes.ptr - object.members.data.ptr);
        VEC_PUSH(&a->slots, slot);
    }
}

static void put_object(assembler *a, const file_field *typed, datum rest) {
    size_t start = a->out->len;
    size_t first_slot = a->slots.len;
    for (size_t i = 0; i < typed->child_count; i++) {
        const file_field *member = &typed->children[i];
        variant_slot slot = {.name = slice_text(member->name), .start = a->out->len};
        if (put_group(a, member)) {
            slot.name_id = id_of_name(a, member->name);
            VEC_PUSH(&a->slots, slot);
        }
    }
    if (!rest.is_null)
        put_unshredded_members(a, typed, rest.bytes);
    end_container(a, start, first_slot, true);
}

static void put_primitive(assembler *a, const file_field *typed) {
    int32_t bits = typed->element->is_unsigned ? 0 : typed->element->int_bits;
    size_t int_bytes = bits == 8 || bits == 16 ? (size_t)bits / 8 : 4;
    datum value = take(a, cursor_of(a, typed));
    a->failed |= value.is_null || !variant_put_primitive(a->out, typed->type, int_bytes, value);
}

// Takes one value from the group's columns. False, and nothing is written, if it is missing.
static bool put_group(assembler *a, const file_field *group) {
    const file_field *value = file_field_child(group, "value");
    const file_field *typed = file_field_child(group, "typed_value");
    datum encoded = value ? take(a, cursor_of(a, value)) : (datum){.is_null = true};
    a->failed |= a->out->len > MAX_VARIANT_BYTES;
    if (!typed || !is_defined(a, typed, typed->def_level)) {
        if (typed)
            skip_entry(a, typed);
        buffer_append(a->out, encoded.bytes);
        return !encoded.is_null;
    }
    if (typed->type.kind == TYPE_STRUCT)
        put_object(a, typed, encoded);
    else if (!encoded.is_null)
        a->failed = true;
    else if (typed->type.kind == TYPE_LIST)
        put_array(a, typed);
    else
        put_primitive(a, typed);
    return true;
}

status unshred_variants(const file_field *group, const column *parts, const column *metadata,
                        column *to, error *err) {
    SCOPED(memory_release) column_cursor *cursors = NEW_ARRAY(column_cursor, group->column_count);
    for (size_t i = 0; i < group->column_count; i++)
        cursors[i].source = &parts[i];
    assembler a = {.first_column = group->first_column, .cursors = cursors, .out = &to->values};
    for (column_cursor at = {metadata}; at.entry < metadata->entry_count && !a.failed;) {
        datum names = column_next(&at);
        if (names.is_null) {
            skip_entry(&a, group);
            continue;
        }
        a.failed = !variant_read_names(names.bytes, &a.names);
        if (!put_group(&a, group))
            buffer_append(a.out, VARIANT_NULL);
        buffer_append_le32(&to->offsets, (uint32_t)to->values.len);
    }
    vec_release(&a.slots);
    buffer_append(&to->def_levels, buffer_view(&metadata->def_levels));
    buffer_append(&to->rep_levels, buffer_view(&metadata->rep_levels));
    to->entry_count = metadata->entry_count;
    to->value_count = metadata->value_count;
    return a.failed ? fail(err, ST_CORRUPT, "a shredded variant is malformed or too large") : OK;
}
