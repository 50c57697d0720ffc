#include "format/column/row_json.h"

#include "base/encoding.h"
#include "base/memory.h"
#include "format/column/variant.h"

#define MAX_ROW_TEXT_BYTES (512 * MIB)

typedef struct {
    buffer *out;
    size_t row_start;
    variant_table names; // Of the variant in hand.
    size_t values_left;  // A variant's members may overlap, to stand for endless text.
    column_cursor *cursors;
} printer;

static bool put_variant_value(printer *p, const variant_value *value, int depth);

static bool put_variant_member(printer *p, const variant_value *container, size_t index,
                               int depth) {
    if (container->type.kind == TYPE_STRUCT) {
        slice name = {0};
        if (!variant_name(&p->names, variant_member_name_id(container, index), &name))
            return false;
        json_quote(p->out, name);
        buffer_append_byte(p->out, ':');
    }
    variant_value member;
    return variant_member(container, index, &member) && put_variant_value(p, &member, depth + 1);
}

static bool put_variant_value(printer *p, const variant_value *value, int depth) {
    if (depth > VARIANT_MAX_DEPTH || p->values_left-- == 0 ||
        p->out->len - p->row_start > MAX_ROW_TEXT_BYTES)
        return false;
    if (!type_is_nested(value->type.kind)) {
        datum_to_json(value->type, value->primitive, p->out);
        return true;
    }
    bool is_object = value->type.kind == TYPE_STRUCT;
    buffer_append_byte(p->out, is_object ? '{' : '[');
    for (size_t i = 0; i < value->members.count; i++) {
        if (i > 0)
            buffer_append_byte(p->out, ',');
        if (!put_variant_member(p, value, i, depth))
            return false;
    }
    buffer_append_byte(p->out, is_object ? '}' : ']');
    return true;
}

static status put_variant(printer *p, const field *f, error *err) {
    datum metadata = column_next(&p->cursors[f->first_leaf]);
    datum bytes = column_next(&p->cursors[f->first_leaf + 1]);
    variant_value value;
    p->values_left = bytes.bytes.len;
    if (!variant_read_names(metadata.bytes, &p->names) || !variant_read(bytes.bytes, &value) ||
        !put_variant_value(p, &value, 0))
        return fail(err, ST_CORRUPT, "%s holds a malformed variant", f->path);
    return OK;
}

// Columns come from files, so those of one field may disagree on how many entries it has.
static status check_entries_remain(const printer *p, const field *f, error *err) {
    for (size_t i = f->first_leaf; i < f->first_leaf + f->leaf_count; i++)
        if (p->cursors[i].entry == p->cursors[i].source->entry_count)
            return fail(err, ST_CORRUPT, "the column %s ends before the others",
                        p->cursors[i].source->leaf->path);
    return OK;
}

// Whether the next entry of the field's first leaf is defined down to `level`.
static bool is_defined(const printer *p, const field *f, int level) {
    if (f->leaf_count == 0)
        return level == f->def_level;
    const column_cursor *at = &p->cursors[f->first_leaf];
    return level == 0 || at->source->def_levels.ptr[at->entry] >= level;
}

static void skip_entry(printer *p, const field *f) {
    for (size_t i = 0; i < f->leaf_count; i++)
        column_next(&p->cursors[f->first_leaf + i]);
}

static status put_field(printer *p, const field *f, error *err);

static status put_struct(printer *p, const field *f, error *err) {
    buffer_append_byte(p->out, '{');
    for (size_t i = 0; i < f->child_count; i++) {
        if (i > 0)
            buffer_append_byte(p->out, ',');
        json_quote(p->out, slice_text(f->children[i].name));
        buffer_append_byte(p->out, ':');
        TRY(put_field(p, &f->children[i], err));
    }
    buffer_append_byte(p->out, '}');
    return OK;
}

static status put_map_key(printer *p, const field *key, error *err) {
    size_t start = p->out->len;
    TRY(put_field(p, key, err));
    if (p->out->ptr[start] != '"') {
        SCOPED(buffer_release) buffer text = {0};
        buffer_append(&text, slice_drop(buffer_view(p->out), start));
        p->out->len = start;
        json_quote(p->out, buffer_view(&text));
    }
    buffer_append_byte(p->out, ':');
    return OK;
}

static status put_members(printer *p, const field *f, error *err) {
    const column_cursor *at = &p->cursors[f->first_leaf];
    for (;;) {
        if (f->type.kind == TYPE_MAP)
            TRY(put_map_key(p, &f->children[0], err));
        TRY(put_field(p, &f->children[f->child_count - 1], err));
        if (at->entry == at->source->entry_count ||
            at->source->rep_levels.ptr[at->entry] <= f->rep_level)
            return OK;
        if (p->out->len - p->row_start > MAX_ROW_TEXT_BYTES)
            return fail(err, ST_LIMIT, "a row's text is over %zu MiB", MAX_ROW_TEXT_BYTES / MIB);
        buffer_append_byte(p->out, ',');
    }
}

static status put_collection(printer *p, const field *f, error *err) {
    buffer_append_byte(p->out, f->type.kind == TYPE_MAP ? '{' : '[');
    if (is_defined(p, f, f->def_level + 1))
        TRY(put_members(p, f, err));
    else
        skip_entry(p, f);
    buffer_append_byte(p->out, f->type.kind == TYPE_MAP ? '}' : ']');
    return OK;
}

static status put_field(printer *p, const field *f, error *err) {
    TRY(check_entries_remain(p, f, err));
    if (!is_defined(p, f, f->def_level)) {
        skip_entry(p, f);
        buffer_append_text(p->out, "null");
        return OK;
    }
    switch (f->type.kind) {
    case TYPE_STRUCT:
        return put_struct(p, f, err);
    case TYPE_LIST:
    case TYPE_MAP:
        return put_collection(p, f, err);
    case TYPE_VARIANT:
        return put_variant(p, f, err);
    default:
        datum_to_json(f->type, column_next(&p->cursors[f->first_leaf]), p->out);
        return OK;
    }
}

status rows_to_json_lines(const batch *rows, size_t row_count, buffer *out, error *err) {
    SCOPED(memory_release) column_cursor *cursors = batch_new_cursors(rows);
    printer p = {.out = out, .cursors = cursors};
    for (size_t row = 0; row < MIN(row_count, rows->row_count); row++) {
        p.row_start = out->len;
        TRY(put_struct(&p, &rows->schema->root, err));
        buffer_append_byte(out, '\n');
    }
    return OK;
}
