#include "table/sort_terms.h"

static bool drop_last_word(slice *text, slice spaced_word) {
    if (text->len < spaced_word.len ||
        !slice_equal_folded(slice_drop(*text, text->len - spaced_word.len), spaced_word))
        return false;
    *text = slice_trim(slice_take(*text, text->len - spaced_word.len));
    return true;
}

status sort_terms_parse(const char *text, arena *mem, sort_terms *out, error *err) {
    *out = (sort_terms){0};
    for (slice rest = slice_text(text); rest.len > 0;) {
        slice written = slice_trim(slice_cut(&rest, ','));
        bool descending = drop_last_word(&written, SLICE(" desc"));
        if (!descending)
            drop_last_word(&written, SLICE(" asc"));
        if (written.len == 0 || slice_find_byte(written, '(') != SLICE_NONE)
            return fail(err, ST_INVALID, "cannot sort by '%s': write COLUMN [desc], ...", text);
        VEC_PUSH_IN(mem, out, (sort_term){arena_text(mem, written), descending});
    }
    return OK;
}

static const field *find_column(const schema *s, const char *path) {
    const field *found = schema_find_path(s, path);
    for (size_t i = 0; !found && i < s->leaf_count; i++) {
        if (slice_equal_folded(slice_text(s->leaves[i]->path), slice_text(path)))
            found = s->leaves[i];
    }
    return found;
}

static status bind_term(const sort_term *term, const schema *s, sort_field *out, error *err) {
    const field *source = find_column(s, term->source);
    if (!source)
        return fail_as(err, ST_INVALID, "NoSuchColumn",
                       "cannot sort by \"%s\": there is no such column", term->source);
    *out = (sort_field){source->id, {TRANSFORM_IDENTITY}, term->descending, term->descending};
    return sort_order_check(&(sort_order){.id = 1, .fields = out, .field_count = 1}, s, err);
}

status sort_terms_bind(const sort_terms *terms, const schema *s, arena *mem, sort_order *out,
                       error *err) {
    sort_field *fields = ARENA_ARRAY(mem, sort_field, terms->len);
    *out = (sort_order){.fields = fields};
    status result = OK;
    VEC_EACH (term, terms) {
        status bound = bind_term(term, s, &fields[out->field_count], err);
        if (succeeded(bound))
            out->field_count++;
        else
            result = bound;
    }
    out->id = out->field_count > 0;
    return result;
}

bool sort_orders_agree(const sort_order *a, const sort_order *b) {
    if (a->field_count != b->field_count)
        return false;
    for (size_t i = 0; i < a->field_count; i++) {
        const sort_field *x = &a->fields[i];
        const sort_field *y = &b->fields[i];
        if (x->source_id != y->source_id || !transform_equal(x->transform, y->transform) ||
            x->descending != y->descending || x->nulls_last != y->nulls_last)
            return false;
    }
    return true;
}
