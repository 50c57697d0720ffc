#include "table/partitioner.h"

static status find_source(const schema *s, const partition_field *f, const field **out,
                          error *err) {
    if (f->transform.kind == TRANSFORM_VOID)
        return OK;
    if (f->transform.kind == TRANSFORM_UNKNOWN)
        return fail(err, ST_UNSUPPORTED, "Calve does not know the transform '%s'",
                    f->transform.unknown_name);
    const field *source = schema_find_id(s, f->source_id);
    if (!source || source->rep_level > 0)
        return fail(err, ST_INVALID, "the rows have no column %d outside lists and maps",
                    f->source_id);
    *out = source;
    return transform_check_storable(f->transform, source->type, err);
}

status partitioner_init(partitioner *p, const table_metadata *m, const schema *s,
                        const partition_spec *spec, arena *mem, error *err) {
    *p = (partitioner){
        .type = partition_type_of(m, s, spec, mem),
        .sources = ARENA_ARRAY(mem, const field *, spec->field_count),
        .cursors = ARENA_ARRAY(mem, column_cursor, spec->field_count),
        .tuple = ARENA_ARRAY(mem, datum, spec->field_count),
        .mem = mem,
    };
    for (size_t i = 0; i < spec->field_count; i++) {
        p->tuple[i].is_null = true;
        TRY_IN(find_source(s, &spec->fields[i], &p->sources[i], err), err, "partition field '%s'",
               spec->fields[i].name);
    }
    return OK;
}

// The number of the partition in `tuple`.
static uint32_t number_partition(partitioner *p) {
    p->key.len = 0;
    partition_append_key(&p->key, &p->type, p->tuple);
    uint32_t *number = map_get(&p->numbers, buffer_view(&p->key));
    if (number)
        return *number;

    size_t field_count = p->type.spec->field_count;
    datum *kept = ARENA_ARRAY(p->mem, datum, field_count);
    for (size_t i = 0; i < field_count; i++)
        kept[i] = datum_copy(p->type.types[i].kind, p->tuple[i], p->mem);
    number = ARENA_NEW(p->mem, uint32_t);
    *number = (uint32_t)p->tuples.len;
    VEC_PUSH(&p->tuples, kept);
    map_put(&p->numbers, buffer_view(&p->key), number);
    return *number;
}

static bool is_time_unit(transform_kind kind) {
    return kind == TRANSFORM_YEAR || kind == TRANSFORM_MONTH || kind == TRANSFORM_DAY ||
           kind == TRANSFORM_HOUR;
}

// Streams mostly stay within one hour, which the earliest and the latest time are enough to show.
static bool find_single_period(transform t, const column *times, datum *out) {
    if (!is_time_unit(t.kind) || times->width != sizeof(int64_t) ||
        times->value_count != times->entry_count)
        return false;
    const int64_t *values = (const int64_t *)times->values.ptr;
    int64_t earliest = values[0];
    int64_t latest = values[0];
    for (size_t i = 1; i < times->value_count; i++) {
        earliest = MIN(earliest, values[i]);
        latest = MAX(latest, values[i]);
    }
    *out = transform_apply(t, times->leaf->type, (datum){.integer = earliest});
    return out->integer ==
           transform_apply(t, times->leaf->type, (datum){.integer = latest}).integer;
}

// Points a cursor at each source that may differ from row to row. Returns whether any does.
static bool start_cursors(partitioner *p, const batch *rows) {
    bool any_varies = false;
    for (size_t i = 0; i < p->type.spec->field_count; i++) {
        const column *source = p->sources[i] ? &rows->columns[p->sources[i]->first_leaf] : NULL;
        if (source && find_single_period(p->type.spec->fields[i].transform, source, &p->tuple[i]))
            source = NULL;
        p->cursors[i] = (column_cursor){.source = source};
        if (source)
            p->tuple[i] = (datum){.is_null = true}; // It may have borrowed from the last batch.
        any_varies |= source != NULL;
    }
    return any_varies;
}

// Puts the next row's partition in `tuple`, and returns whether it differs from the last.
static bool read_tuple(partitioner *p) {
    bool changed = false;
    for (size_t i = 0; i < p->type.spec->field_count; i++) {
        if (!p->cursors[i].source)
            continue;
        datum value = transform_apply(p->type.spec->fields[i].transform, p->sources[i]->type,
                                      column_next(&p->cursors[i]));
        changed = changed || datum_compare(p->type.types[i].kind, value, p->tuple[i]) != 0;
        p->tuple[i] = value;
    }
    return changed;
}

void partitioner_split(partitioner *p, const batch *rows, row_run_vec *runs) {
    runs->len = 0;
    if (!start_cursors(p, rows)) {
        VEC_PUSH(runs, (row_run){number_partition(p), (uint32_t)rows->row_count});
        return;
    }
    for (size_t row = 0; row < rows->row_count; row++) {
        if (read_tuple(p) || row == 0)
            VEC_PUSH(runs, (row_run){.partition = number_partition(p)});
        runs->items[runs->len - 1].row_count++;
    }
}

void partitioner_release(partitioner *p) {
    vec_release(&p->tuples);
    map_release(&p->numbers);
    buffer_release(&p->key);
}
