#include "table/layout.h"

#include "table/evolution.h"

static const char *lower_cased(slice text, arena *mem) {
    return arena_lower(mem, slice_trim(text));
}

// Removes and returns what precedes the first comma that is not in parentheses.
static slice cut_term(slice *rest) {
    size_t end = 0;
    for (bool is_inside = false; end < rest->len && (is_inside || rest->ptr[end] != ','); end++)
        is_inside = rest->ptr[end] == '(' || (is_inside && rest->ptr[end] != ')');
    slice term = slice_trim(slice_take(*rest, end));
    *rest = slice_drop(*rest, end + 1);
    return term;
}

static bool parse_term(slice text, arena *mem, partition_term *out) {
    if (slice_find_byte(text, '(') == SLICE_NONE) {
        *out = (partition_term){{TRANSFORM_IDENTITY}, lower_cased(text, mem)};
        return text.len > 0;
    }
    if (!slice_ends_with(text, SLICE(")")))
        return false;
    text.len--;
    const char *name = lower_cased(slice_cut(&text, '('), mem);
    if (slice_find_byte(text, ',') != SLICE_NONE) {
        slice first = slice_trim(slice_cut(&text, ','));
        uint64_t number;
        if (!slice_to_u64(first, &number)) {
            slice second = slice_trim(text);
            text = first;
            first = second;
        }
        name = arena_format(mem, "%s[%.*s]", name, SLICE_ARG(first));
    }
    out->source = lower_cased(text, mem);
    error unused;
    return *out->source && succeeded(transform_parse(name, &out->transform, &unused)) &&
           out->transform.kind < TRANSFORM_VOID;
}

status partition_terms_parse(const char *text, arena *mem, partition_terms *terms, error *err) {
    slice rest = slice_text(text);
    do {
        slice written = cut_term(&rest);
        partition_term term;
        if (!parse_term(written, mem, &term))
            return fail(err, ST_INVALID,
                        "cannot partition by '%.*s': write COLUMN, year(COLUMN), month(COLUMN), "
                        "day(COLUMN), hour(COLUMN), bucket(N, COLUMN) or truncate(N, COLUMN)",
                        SLICE_ARG(written));
        VEC_PUSH_IN(mem, terms, term);
    } while (rest.len > 0);
    return OK;
}

// A schema with a timestamptz at `path`, and the structs that lead to it.
static schema *schema_of_time(const char *path, arena *mem) {
    schema *s = ARENA_NEW(mem, schema);
    field *f = &s->root;
    for (slice rest = slice_text(path); rest.len > 0; f = f->children) {
        f->type.kind = TYPE_STRUCT;
        f->child_count = 1;
        f->children = ARENA_NEW(mem, field);
        f->children->name = arena_text(mem, slice_cut(&rest, '.'));
    }
    f->type.kind = TYPE_TIMESTAMPTZ;
    return s;
}

status partition_terms_declare(const partition_terms *terms, arena *mem, schema **out, error *err) {
    schema *empty = ARENA_NEW(mem, schema);
    TRY(schema_finish(empty, mem, err));
    const schema *declared = empty;
    int32_t last_field_id = 0;
    VEC_EACH (term, terms) {
        if (term->transform.kind >= TRANSFORM_YEAR && term->transform.kind <= TRANSFORM_HOUR)
            TRY(schema_absorb(declared, schema_of_time(term->source, mem), &last_field_id, mem,
                              &declared, err));
    }
    *out = schema_copy(declared, mem);
    schema_assign_ids(*out);
    return schema_finish(*out, mem, err);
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

// A term cannot name its partition field, so one whose usual name is taken gets a number.
static void make_name_free(partition_field *fields, size_t index, const schema *s, arena *mem) {
    const char *usual = fields[index].name;
    for (int number = 2; is_name_taken(fields, index, s); number++)
        fields[index].name = arena_format(mem, "%s_%d", usual, number);
}

status partition_terms_bind(const partition_terms *terms, const schema *s, arena *mem,
                            partition_spec *out, error *err) {
    partition_field *fields = ARENA_ARRAY(mem, partition_field, terms->len);
    for (size_t i = 0; i < terms->len; i++) {
        const partition_term *term = &terms->items[i];
        const field *source = schema_find_path(s, term->source);
        if (!source)
            return fail(err, ST_INVALID, "cannot partition by \"%s\": there is no such column",
                        term->source);
        fields[i] = (partition_field){
            .source_id = source->id,
            .field_id = FIRST_PARTITION_FIELD_ID + (int32_t)i,
            .name = transform_field_name(term->transform, source->path, mem),
            .transform = term->transform,
        };
        make_name_free(fields, i, s, mem);
    }
    *out = (partition_spec){.fields = fields, .field_count = terms->len};
    return partition_spec_check(out, s, err);
}

bool partition_terms_match(const partition_terms *terms, const partition_spec *spec,
                           const schema *s) {
    if (spec->field_count != terms->len)
        return false;
    for (size_t i = 0; i < terms->len; i++) {
        const partition_field *has = &spec->fields[i];
        const field *source = schema_find_id(s, has->source_id);
        if (!source || !transform_equal(has->transform, terms->items[i].transform) ||
            !slice_equal_folded(slice_text(source->path), slice_text(terms->items[i].source)))
            return false;
    }
    return true;
}
