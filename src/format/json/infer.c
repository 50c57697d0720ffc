#include "format/json/infer.h"

#include "base/map.h"
#include "base/memory.h"
#include "format/json/framing.h"
#include "format/json/moment.h"
#include "format/json/text.h"
#include "format/json/unpack.h"

enum { MAX_SIGHTINGS = 20 * INFERRED_MAX_COLUMNS };

enum {
    SAW_BOOLEAN = 1 << 0,
    SAW_SMALL_LONG = 1 << 1, // A double holds it too.
    SAW_LARGE_LONG = 1 << 2,
    SAW_DOUBLE = 1 << 3,
    SAW_TIME = 1 << 4,
    SAW_TEXT = 1 << 5, // Or a number that only text holds.
    SAW_OBJECT = 1 << 6,
    SAW_ARRAY = 1 << 7,
};

// All that was seen at one place in the rows.
typedef struct sighting sighting;
struct sighting {
    const char *name;
    const field *existing; // Null if the schema has nothing here.
    unsigned kinds;
    bool holds_something;
    bool has_homeless_member; // One with a value, that can have no column.
    VEC(sighting *) members;  // In the order first seen, after those that exist.
    map members_by_name;      // In lower case; those that exist also as they are spelled.
    sighting *element;        // Of a list, or a map's value.
};

struct inferrer {
    arena mem;
    const schema *current;
    const field_rules *rules;
    text_vec reserved_paths;
    sighting *root;
    size_t sighting_count;
    const char *first_problem;
    buffer text;
    buffer folded;
    record_unpacker unpacker;
};

static void release_members(void *members_by_name) {
    map_release(members_by_name);
}

static sighting *add_sighting(inferrer *i, const char *name) {
    sighting *s = ARENA_NEW(&i->mem, sighting);
    s->name = name;
    arena_defer(&i->mem, release_members, &s->members_by_name);
    return s;
}

static slice fold(inferrer *i, slice name) {
    i->folded.len = 0;
    for (size_t at = 0; at < name.len; at++)
        buffer_append_byte(&i->folded, ascii_lower(name.ptr[at]));
    return buffer_view(&i->folded);
}

static bool is_inferred(const field_rules *rules, const field *f) {
    for (size_t left = rules ? rules->len : 0; left > 0; left--) {
        if (text_equal(rules->items[left - 1].path, f->path))
            return rules->items[left - 1].inferred;
    }
    return false;
}

static bool is_extra_column(const inferrer *i, const field *f) {
    return text_equal(f->path, EXTRA_COLUMN) && is_inferred(i->rules, f);
}

static sighting *mirror_field(inferrer *i, const field *f) {
    sighting *s = add_sighting(i, f->name);
    s->existing = f;
    if (f->type.kind == TYPE_LIST || f->type.kind == TYPE_MAP)
        s->element = mirror_field(i, &f->children[f->child_count - 1]);
    for (size_t at = 0; f->type.kind == TYPE_STRUCT && at < f->child_count; at++) {
        sighting *member = mirror_field(i, &f->children[at]);
        VEC_PUSH_IN(&i->mem, &s->members, member);
        slice name = slice_text(member->name);
        map_put(&s->members_by_name, name, member);
        if (!map_get(&s->members_by_name, fold(i, name)))
            map_put(&s->members_by_name, buffer_view(&i->folded), member);
    }
    return s;
}

inferrer *inferrer_open(const schema *current, const field_rules *rules) {
    inferrer *i = NEW(inferrer);
    i->current = current;
    i->rules = rules;
    i->root = current ? mirror_field(i, &current->root) : add_sighting(i, NULL);
    return i;
}

void inferrer_reserve_path(inferrer *i, const char *path) {
    VEC_PUSH_IN(&i->mem, &i->reserved_paths, arena_copy_text(&i->mem, path));
}

void inferrer_close(inferrer **i) {
    if (!*i)
        return;
    arena_release(&(*i)->mem);
    buffer_release(&(*i)->text);
    buffer_release(&(*i)->folded);
    record_unpacker_release(&(*i)->unpacker);
    memory_free(*i);
    *i = NULL;
}

// Null if the key can have no column.
static sighting *find_member(inferrer *i, sighting *parent, json_value key) {
    slice name = json_string_text(key, &i->text);
    sighting *member = map_get(&parent->members_by_name, name);
    if (!member)
        member = map_get(&parent->members_by_name, fold(i, name));
    if (member || i->sighting_count >= MAX_SIGHTINGS ||
        !key_can_name_column(name, parent == i->root))
        return member;
    i->sighting_count++;
    member = add_sighting(i, arena_text(&i->mem, buffer_view(&i->folded)));
    VEC_PUSH_IN(&i->mem, &parent->members, member);
    map_put(&parent->members_by_name, buffer_view(&i->folded), member);
    return member;
}

static unsigned classify_number(slice text) {
    enum { ALWAYS_EXACT_BYTES = 15 };
    number n;
    INVARIANT(number_parse(text, &n));
    if (text.len <= ALWAYS_EXACT_BYTES && n.exponent == 0)
        return n.is_plain_integer ? SAW_SMALL_LONG : SAW_DOUBLE;
    int64_t integer;
    if (n.is_plain_integer && number_to_long(&n, &integer))
        return (int128)(double)integer == integer ? SAW_SMALL_LONG : SAW_LARGE_LONG;
    return number_fits_double(&n) ? SAW_DOUBLE : SAW_TEXT;
}

static unsigned classify(inferrer *i, const sighting *s, json_value value) {
    moment time;
    switch (value.kind) {
    case JSON_VALUE_BOOLEAN:
        return SAW_BOOLEAN;
    case JSON_VALUE_NUMBER:
        return classify_number(value.text);
    case JSON_VALUE_NONFINITE:
        return SAW_DOUBLE;
    case JSON_VALUE_STRING:
        if ((s->kinds & SAW_TEXT) || moment_parse(json_string_text(value, &i->text), true, &time))
            return SAW_TEXT;
        return SAW_TIME;
    case JSON_VALUE_OBJECT:
        return SAW_OBJECT;
    case JSON_VALUE_ARRAY:
        return SAW_ARRAY;
    default:
        return 0;
    }
}

static void observe(inferrer *i, sighting *s, json_value value, unsigned depth);

static void observe_members(inferrer *i, sighting *s, json_value object, unsigned depth) {
    bool is_map = s->existing && s->existing->type.kind == TYPE_MAP;
    json_items items = json_items_of(object);
    json_value key;
    json_value value;
    while (json_next_member(&items, &key, &value)) {
        sighting *member = is_map ? s->element : find_member(i, s, key);
        if (member)
            observe(i, member, value, depth + 1);
        else
            s->has_homeless_member = s->has_homeless_member || !json_holds_nothing(value);
    }
}

static void observe_elements(inferrer *i, sighting *s, json_value array, unsigned depth) {
    if (!s->element) {
        i->sighting_count++;
        s->element = add_sighting(i, "element");
    }
    json_items items = json_items_of(array);
    json_value element;
    while (json_next_element(&items, &element))
        observe(i, s->element, element, depth + 1);
}

static bool can_hold(const sighting *s, unsigned depth, type_kind kind, type_kind other_kind) {
    if (!s->existing)
        return depth < SCHEMA_MAX_DEPTH;
    return s->existing->type.kind == kind || s->existing->type.kind == other_kind;
}

static void observe(inferrer *i, sighting *s, json_value value, unsigned depth) {
    s->kinds |= classify(i, s, value);
    s->holds_something = s->holds_something || !json_holds_nothing(value);
    if (value.kind == JSON_VALUE_OBJECT && can_hold(s, depth, TYPE_STRUCT, TYPE_MAP))
        observe_members(i, s, value, depth);
    else if (value.kind == JSON_VALUE_ARRAY && can_hold(s, depth, TYPE_LIST, TYPE_LIST))
        observe_elements(i, s, value, depth);
}

static void observe_rows(inferrer *i, framing *f) {
    while (framing_next(f)) {
        framed_row row = framing_take(f);
        if (!row.problem && row.value.kind != JSON_VALUE_OBJECT)
            row.problem = "a row must be a JSON object";
        if (!row.problem && !text_is_utf8(row.raw))
            row.problem = "the row is not valid UTF-8";
        if (!row.problem)
            observe(i, i->root, row.value, 0);
        else if (!i->first_problem)
            i->first_problem = row.problem;
    }
}

static void observe_payload(void *context, slice text) {
    framing f = framing_of_text(text);
    observe_rows(context, &f);
}

void inferrer_ask_before_large(inferrer *i, bool (*before_large)(void *context), void *context) {
    i->unpacker.before_large = before_large;
    i->unpacker.context = context;
}

void inferrer_add_record(inferrer *i, slice record) {
    record_unpack(&i->unpacker, record, &(payload_visitor){.text = observe_payload, .context = i});
}

void inferrer_add_chunk(inferrer *i, const json_chunk *chunk) {
    framing f = framing_of_chunk(chunk);
    if (!chunk->broken)
        observe_rows(i, &f);
    else if (!i->first_problem)
        i->first_problem = chunk->broken;
}

const char *inferrer_first_problem(const inferrer *i) {
    return i->first_problem;
}

typedef struct {
    inferrer *inferrer;
    arena *mem;
    inferred_growth *out;
    size_t room; // For more leaves.
    map paths;   // Engines find fields by path, so "a.b" cannot stand beside a: {b}.
    bool needs_extra;
} grower;

static type_kind choose_type(const sighting *s, unsigned depth) {
    static const struct {
        unsigned kinds;
        type_kind type;
    } choices[] = {
        {SAW_BOOLEAN, TYPE_BOOLEAN},
        {SAW_SMALL_LONG | SAW_LARGE_LONG, TYPE_LONG},
        {SAW_SMALL_LONG | SAW_DOUBLE, TYPE_DOUBLE},
        {SAW_TIME, TYPE_TIMESTAMPTZ},
        {SAW_OBJECT, TYPE_STRUCT},
        {SAW_ARRAY, TYPE_LIST},
    };
    for (size_t at = 0; at < COUNT_OF(choices); at++) {
        bool is_too_deep = type_is_nested(choices[at].type) && depth >= SCHEMA_MAX_DEPTH;
        if ((s->kinds & ~choices[at].kinds) == 0 && !is_too_deep)
            return choices[at].type;
    }
    return TYPE_STRING;
}

static void number_new_field(grower *g, field *f) {
    f->id = ++g->out->last_field_id;
    VEC_PUSH_IN(g->mem, &g->out->rules, (field_rule){.path = f->path, .inferred = true});
}

static bool make_field(grower *g, const sighting *s, const field *parent, unsigned depth, field *f);

// Adds a child for each member that is new. The array has room for one more, the extra column.
static void add_members(grower *g, const sighting *s, field *parent, unsigned depth) {
    field *children = ARENA_ARRAY(g->mem, field, s->members.len + 1);
    for (size_t at = 0; at < parent->child_count; at++)
        children[at] = parent->children[at];
    parent->children = children;
    for (size_t at = parent->child_count; at < s->members.len; at++) {
        if (make_field(g, s->members.items[at], parent, depth + 1, &children[parent->child_count]))
            parent->child_count++;
    }
    g->needs_extra |= s->has_homeless_member;
}

// False if the sighting gives no column.
static bool make_field(grower *g, const sighting *s, const field *parent, unsigned depth,
                       field *f) {
    if (!s->holds_something)
        return false;
    *f = (field){.name = arena_copy_text(g->mem, s->name), .type = {choose_type(s, depth)}};
    f->path = depth > 1 ? arena_format(g->mem, "%s.%s", parent->path, f->name) : f->name;
    bool fits = g->room > 0 && depth <= SCHEMA_MAX_DEPTH && strlen(f->path) < SCHEMA_MAX_PATH_BYTES;
    if (!fits || !set_add(&g->paths, slice_text(f->path))) {
        g->needs_extra = true;
        return false;
    }
    if (f->type.kind == TYPE_STRUCT) {
        add_members(g, s, f, depth);
    } else if (f->type.kind == TYPE_LIST) {
        f->children = ARENA_NEW(g->mem, field);
        f->child_count = make_field(g, s->element, f, depth + 1, f->children);
    } else {
        g->room--;
    }
    return f->child_count > 0 || !type_is_nested(f->type.kind);
}

static void number_new_fields(grower *g, field *parent) {
    for (size_t at = 0; at < parent->child_count; at++) {
        if (parent->children[at].id == 0 && parent->type.kind != TYPE_VARIANT)
            number_new_field(g, &parent->children[at]);
    }
    for (size_t at = 0; at < parent->child_count; at++)
        number_new_fields(g, &parent->children[at]);
}

// `f` is a copy of the sighting's existing field.
static void grow_field(grower *g, const sighting *s, field *f, unsigned depth) {
    f->path = s->existing ? s->existing->path : "";
    if (f->type.kind == TYPE_STRUCT) {
        for (size_t at = 0; at < f->child_count; at++)
            grow_field(g, s->members.items[at], &f->children[at], depth + 1);
        add_members(g, s, f, depth);
    } else if (f->type.kind == TYPE_LIST || f->type.kind == TYPE_MAP) {
        grow_field(g, s->element, &f->children[f->child_count - 1], depth + 1);
    } else if (f->type.kind == TYPE_LONG && (s->kinds & SAW_DOUBLE) &&
               !(s->kinds & SAW_LARGE_LONG) && is_inferred(g->inferrer->rules, f)) {
        VEC_PUSH_IN(g->mem, &g->out->to_widen, f->id);
    }
}

static void take_stock(grower *g, const field *f) {
    const inferrer *i = g->inferrer;
    set_add(&g->paths, slice_text(f->path));
    if (!type_is_nested(f->type.kind) && is_inferred(i->rules, f) && !is_extra_column(i, f))
        g->room -= g->room > 0;
    for (size_t at = 0; at < f->child_count; at++)
        take_stock(g, &f->children[at]);
}

status inferrer_finish(inferrer *i, int32_t last_field_id, arena *mem, inferred_growth *out,
                       error *err) {
    last_field_id = MAX(last_field_id, i->current ? i->current->highest_field_id : 0);
    *out = (inferred_growth){.last_field_id = last_field_id};
    for (size_t at = 0; i->rules && at < i->rules->len; at++)
        VEC_PUSH_IN(mem, &out->rules, i->rules->items[at]);

    grower g = {i, mem, out, INFERRED_MAX_COLUMNS};
    schema *grown = i->current ? schema_copy(i->current, mem) : ARENA_NEW(mem, schema);
    field *root = &grown->root;
    root->type.kind = TYPE_STRUCT;
    root->required = true;
    VEC_EACH (path, &i->reserved_paths)
        set_add(&g.paths, slice_text(*path));
    size_t free_leaves = SCHEMA_MAX_LEAVES;
    if (i->current) {
        take_stock(&g, &i->current->root);
        free_leaves -= i->current->leaf_count;
    }
    g.room = MIN(g.room, free_leaves - (free_leaves > 0)); // One is kept for the extra column.
    grow_field(&g, i->root, root, 0);
    if (g.needs_extra && free_leaves > 0 && !set_has(&g.paths, SLICE(EXTRA_COLUMN)))
        root->children[root->child_count++] =
            (field){.name = EXTRA_COLUMN, .path = EXTRA_COLUMN, .type = {TYPE_STRING}};
    map_release(&g.paths);

    number_new_fields(&g, root);
    if (out->last_field_id == last_field_id)
        return OK;
    out->schema = grown;
    return schema_finish(grown, mem, err);
}

const char *inferred_fields_to_property(const schema *s, const field_rules *rules, arena *mem) {
    SCOPED(buffer_release) buffer ids = {0};
    VEC_EACH (rule, rules) {
        const field *f = rule->inferred ? schema_find_path(s, rule->path) : NULL;
        if (f)
            buffer_format(&ids, "%s%d", ids.len ? "," : "", f->id);
    }
    return arena_text(mem, buffer_view(&ids));
}

void inferred_fields_from_property(const schema *s, const char *property, arena *mem,
                                   field_rules *rules) {
    for (slice rest = slice_text(property); rest.len > 0;) {
        uint64_t id;
        if (!slice_to_u64(slice_cut(&rest, ','), &id) || id == 0 || id > INT32_MAX)
            continue;
        const field *f = schema_find_id(s, (int32_t)id);
        if (f)
            VEC_PUSH_IN(mem, rules,
                        (field_rule){.path = arena_copy_text(mem, f->path), .inferred = true});
    }
}
