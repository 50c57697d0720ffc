/* shredder.c: plans, and the loop over a text's rows. */
#include "format/json/shredder.h"

#include "base/cpu.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "format/json/framing.h"
#include "format/json/shred/reader.h"
#include "format/json/text.h"

struct shredder {
    reader reader;
    fast_reader *read_fast;
    record_unpacker unpacker;
    size_t unmeasured; // Bytes of text and entries added since the batch was last measured.

    // For the record or chunk in hand.
    const shred_output *out;
    size_t row_index;
    uint64_t line;
    const uint8_t *counted; // `line` is the line of this byte.
};

static void release_rules(void *rules) {
    map_release(rules);
}

static size_t count_inferred_leaves(const shred_plan *plan) {
    size_t count = 0;
    for (size_t i = 0; i < plan->schema->leaf_count; i++) {
        const char *path = plan->schema->leaves[i]->path;
        const field_rule *rule = map_get(&plan->rules, slice_text(path));
        count += rule && rule->inferred && !text_equal(path, EXTRA_COLUMN);
    }
    return count;
}

static status check_map_keys(const field *f, error *err) {
    if (f->type.kind == TYPE_MAP && type_is_nested(f->children[0].type.kind))
        return fail(err, ST_UNSUPPORTED, "the map \"%s\" has nested keys, which JSON cannot spell",
                    f->path);
    for (size_t i = 0; i < f->child_count; i++)
        TRY(check_map_keys(&f->children[i], err));
    return OK;
}

status shred_plan_compile(const schema *s, const shred_options *options, arena *mem,
                          const shred_plan **out, error *err) {
    TRY(check_map_keys(&s->root, err));
    shred_plan *plan = ARENA_NEW(mem, shred_plan);
    *plan = (shred_plan){s, .strict_aws = options->strict_aws, .evolving = options->evolving};
    arena_defer(mem, release_rules, &plan->rules);
    for (size_t i = 0; options->rules && i < options->rules->len; i++) {
        field_rule *rule = ARENA_NEW(mem, field_rule);
        *rule = options->rules->items[i];
        map_put(&plan->rules, slice_text(rule->path), rule);
    }
    plan->can_add_columns = count_inferred_leaves(plan) < INFERRED_MAX_COLUMNS;
    *out = plan;
    return OK;
}

static fast_reader *choose_fast_reader(void) {
#if defined(__x86_64__)
    if (simd_level_in_use() == SIMD_AVX2)
        return fast_read_avx2;
#elif defined(__aarch64__)
    if (simd_level_in_use() == SIMD_NEON)
        return fast_read_neon;
#endif
    return fast_read_scalar;
}

shredder *shredder_open(const shred_plan *plan) {
    shredder *s = NEW(shredder);
    s->read_fast = choose_fast_reader();
    s->reader.plan = plan;
    tree_build(&s->reader.tree, plan);
    return s;
}

void shredder_close(shredder **s) {
    if (!*s)
        return;
    reader *r = &(*s)->reader;
    tree_release(&r->tree);
    coercer_release(&r->coercer);
    variant_encoder_release(&r->variant);
    buffer_release(&r->scratch);
    buffer_release(&r->fault.detail);
    vec_release(&r->unknown_keys);
    record_unpacker_release(&(*s)->unpacker);
    memory_free(*s);
    *s = NULL;
}

// Rejects a row for the reader's fault.
static void reject(shredder *s, slice raw) {
    s->line += text_count_newlines(slice_of(s->counted, (size_t)(raw.ptr - s->counted)));
    s->counted = raw.ptr;
    row_fault *fault = &s->reader.fault;
    rejection bad = {.cause = fault->cause,
                     .field = fault->field,
                     .detail = buffer_text(&fault->detail),
                     .row_index = s->row_index++,
                     .line = s->line,
                     .raw = raw};
    s->out->reject(s->out->context, &bad);
}

PRINTF_LIKE(4)
static void reject_whole(shredder *s, reject_cause cause, slice raw, const char *format, ...) {
    row_fault *fault = &s->reader.fault;
    fault->cause = cause;
    fault->field = "";
    fault->detail.len = 0;
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&fault->detail, format, arguments);
    va_end(arguments);
    reject(s, raw);
}

static inline size_t begin_row(reader *r) {
    r->row_serial++;
    r->unknown_keys.len = 0;
    r->entry_count = 0;
    r->has_extra = false;
    return scope_add_slot(r->tree.rows, 0);
}

static void drain_if_full(shredder *s) {
    s->unmeasured = 0;
    if (!s->out->drain)
        return;
    shredder_flush(s);
    if (batch_size_bytes(s->out->rows) >= SHRED_DRAIN_BYTES)
        s->out->drain(s->out->context);
    tree_attach(&s->reader.tree, s->out->rows);
}

static inline void keep_row(shredder *s, slice text, size_t slot) {
    reader *r = &s->reader;
    for (size_t i = 0; i < r->unknown_keys.len; i++)
        r->unknown_keys.items[i]->row_count++;
    if (UNLIKELY(r->has_extra))
        put_extra(r, (json_value){JSON_VALUE_OBJECT, text}, slot);
    r->tree.batch->row_count++;
    s->row_index++;
    s->unmeasured += text.len + r->entry_count + r->tree.root.field->leaf_count;
    if (UNLIKELY(s->unmeasured >= SHRED_DRAIN_BYTES / 2))
        drain_if_full(s);
}

static void reject_at_problem(shredder *s, const framed_row *row) {
    enum { SHOWN_BYTES = 20 };
    size_t offset = (size_t)(row->problem_at - row->raw.ptr);
    slice rest = slice_take(slice_drop(row->raw, offset), SHOWN_BYTES);
    SCOPED(buffer_release) buffer place = {0};
    json_quote(&place, slice_trim(slice_cut(&rest, '\n')));
    size_t newline_count = text_count_newlines(slice_take(row->raw, offset));
    if (newline_count > 0)
        buffer_format(&place, ", on line %zu of the row", newline_count + 1);
    else if (offset > 0)
        buffer_format(&place, ", byte %zu of the row", offset + 1);
    reject_whole(s, REJECT_INVALID_PAYLOAD, row->raw, "broken JSON at %s: %s", buffer_text(&place),
                 row->problem);
}

static void reject_malformed(shredder *s, const framed_row *row, slice text) {
    if (row->problem_at == text.ptr + text.len)
        reject_whole(s, REJECT_INVALID_PAYLOAD, row->raw, "the JSON is cut short");
    else if (row->problem_at >= row->raw.ptr + row->raw.len)
        reject_whole(s, REJECT_INVALID_PAYLOAD, row->raw, "the line ends before its JSON does");
    else
        reject_at_problem(s, row);
}

static inline bool is_too_long(const shredder *s, slice row) {
    return s->out->max_row_bytes && row.len > s->out->max_row_bytes;
}

static void shred_carefully(shredder *s, const framed_row *row, slice text) {
    reader *r = &s->reader;
    if (row->problem) {
        reject_malformed(s, row, text);
    } else if (is_too_long(s, row->raw)) {
        reject_whole(s, REJECT_INVALID_PAYLOAD, row->raw,
                     "the row is longer than the limit of %zu MiB", s->out->max_row_bytes / MIB);
    } else if (!text_is_utf8(row->raw)) {
        reject_whole(s, REJECT_INVALID_PAYLOAD, row->raw, "the row is not valid UTF-8");
    } else if (row->value.kind != JSON_VALUE_OBJECT) {
        reject_whole(s, REJECT_NOT_AN_OBJECT, row->raw,
                     "a row must be a JSON object, and this is %s",
                     json_kind_name(row->value.kind));
    } else {
        size_t slot = begin_row(r);
        if (careful_read(r, &r->tree.root, row->value, slot)) {
            keep_row(s, row->raw, slot);
            return;
        }
        tree_drop_last_row(&r->tree);
        reject(s, row->raw);
    }
}

// Returns the row's end, or null if it is for the careful reader. If `last` is not null, nothing
// but space may come between the row and it.
static inline const uint8_t *shred_fast(shredder *s, const uint8_t *at, bool is_utf8,
                                        const uint8_t *last) {
    reader *r = &s->reader;
    if (*at != '{')
        return NULL;
    size_t slot = begin_row(r);
    const uint8_t *end = s->read_fast(r, at, slot);
    slice row = {at, end ? (size_t)(end - at) : 0};
    if (!end || is_too_long(s, row) || !(is_utf8 || text_is_utf8(row)) ||
        (last && json_skip_space(end) != last)) {
        tree_drop_last_row(&r->tree);
        return NULL;
    }
    keep_row(s, row, slot);
    return end;
}

static void shred_rows(shredder *s, framing *f) {
    bool is_utf8 = text_is_utf8(f->text);
    while (framing_next(f)) {
        const uint8_t *end = f->problem ? NULL : shred_fast(s, f->at, is_utf8, NULL);
        if (LIKELY(end)) {
            f->at = end;
        } else {
            framed_row row = framing_take(f);
            shred_carefully(s, &row, f->text);
        }
    }
}

static void shred_single_object(shredder *s, slice text) {
    const uint8_t *at = json_skip_space(text.ptr);
    const uint8_t *end = text.ptr + text.len;
    if (shred_fast(s, at, false, end))
        return;
    json_scanner scanner = {.strict_aws = true};
    framed_row row = {.raw = text};
    if (json_scan(&scanner, at, 0, &row.value) && json_skip_space(at + row.value.text.len) != end) {
        scanner.problem = "a record must hold just one JSON object";
        scanner.problem_at = json_skip_space(at + row.value.text.len);
    }
    row.problem = scanner.problem;
    row.problem_at = scanner.problem_at;
    shred_carefully(s, &row, text);
}

static void count_lines_from(shredder *s, slice text, uint64_t line) {
    s->counted = text.ptr;
    s->line = line;
}

static void shred_payload(void *context, slice text) {
    shredder *s = context;
    count_lines_from(s, text, 1);
    size_t first_row = s->row_index;
    framing f = framing_of_text(text);
    shred_rows(s, &f);
    // A record must leave a trace, unless it says with [] that it has no rows.
    if (s->row_index == first_row && slice_find_byte(text, '[') == SLICE_NONE)
        reject_whole(s, REJECT_INVALID_PAYLOAD, text, "the record is empty");
}

static void reject_damage(void *context, slice packed, const char *detail) {
    count_lines_from(context, packed, 1);
    reject_whole(context, REJECT_INVALID_PAYLOAD, packed, "%s", detail);
}

static void start_input(shredder *s, const shred_output *out) {
    tree *t = &s->reader.tree;
    if (!t->batch)
        tree_attach(t, out->rows);
    INVARIANT(t->batch == out->rows);
    s->out = out;
    s->row_index = 0;
}

void shredder_add_record(shredder *s, slice record, const shred_output *out) {
    start_input(s, out);
    s->unpacker.before_large = out->before_large;
    s->unpacker.context = out->context;
    if (!s->reader.plan->strict_aws) {
        record_unpack(&s->unpacker, record, &(payload_visitor){shred_payload, reject_damage, s});
        return;
    }
    error refused;
    if (failed(record_unpacker_copy(&s->unpacker, record, &refused))) {
        reject_damage(s, record, refused.text);
        return;
    }
    slice text = json_terminate(&s->unpacker.text);
    count_lines_from(s, text, 1);
    shred_single_object(s, text);
}

void shredder_add_chunk(shredder *s, const json_chunk *chunk, const shred_output *out) {
    start_input(s, out);
    framing f = framing_of_chunk(chunk);
    count_lines_from(s, f.text, chunk->first_line);
    if (chunk->broken)
        reject_whole(s, REJECT_INVALID_PAYLOAD, f.text, "%s", chunk->broken);
    else
        shred_rows(s, &f);
    shredder_flush(s);
}

void shredder_flush(shredder *s) {
    tree_detach(&s->reader.tree);
}

void shredder_take_unknown_keys(shredder *s,
                                void (*visit)(void *context, slice path, uint64_t count),
                                void *context) {
    VEC_EACH (key, &s->reader.tree.unknown_keys) {
        if ((*key)->row_count > 0)
            visit(context, (*key)->path, (*key)->row_count);
        (*key)->row_count = 0;
    }
}

bool shredder_take_growth(shredder *s) {
    bool wanted = s->reader.wants_growth;
    s->reader.wants_growth = false;
    return wanted;
}
