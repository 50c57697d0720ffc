#include "access/recent.h"

#include "access/access.h"
#include "base/memory.h"

#define KEPT_MAX_BYTES MIB

void recent_reads_clear(recent_reads *recent) {
    map_release(&recent->answers);
    arena_release(&recent->mem);
}

static slice key_of(meta_statement statement, arena *mem) {
    SCOPED(buffer_release) buffer key = {0};
    buffer_append_le64(&key, (uintptr_t)statement.sql);
    for (size_t i = 0; i < statement.parameter_count; i++) {
        const meta_value *parameter = &statement.parameters[i];
        INVARIANT(parameter->type == META_TEXT || parameter->type == META_NULL);
        buffer_append_byte(&key, (uint8_t)parameter->type);
        if (parameter->type == META_TEXT) {
            buffer_append_varint(&key, parameter->bytes.len);
            buffer_append(&key, parameter->bytes);
        }
    }
    return arena_copy(mem, buffer_view(&key));
}

static meta_rows copy_rows(const meta_rows *rows, arena *mem) {
    meta_rows copy = {ARENA_ARRAY(mem, meta_row, rows->len), rows->len};
    for (size_t i = 0; i < rows->len; i++) {
        const meta_row *row = &rows->items[i];
        meta_value *values = ARENA_ARRAY(mem, meta_value, row->count);
        for (size_t column = 0; column < row->count; column++) {
            values[column] = row->values[column];
            if (values[column].type == META_TEXT || values[column].type == META_BYTES)
                values[column].bytes = arena_copy(mem, values[column].bytes);
        }
        copy.items[i] = (meta_row){values, row->count};
    }
    return copy;
}

static uint64_t present_era(const meta_store *meta) {
    if (meta_is_shared(meta))
        return (uint64_t)monotonic_ms() / ACCESS_REUSE_MS;
    return meta_count_commits(meta);
}

// On a miss, *era says which answers the coming one may join.
static bool recall(recent_reads *recent, slice key, arena *mem, meta_rows *out, uint64_t *era) {
    LOCK_SCOPE(&recent->lock);
    *era = present_era(recent->meta);
    if (*era != recent->era) {
        recent_reads_clear(recent);
        recent->era = *era;
    }
    const meta_rows *kept = map_get(&recent->answers, key);
    if (kept)
        *out = copy_rows(kept, mem);
    return kept != NULL;
}

static void keep(recent_reads *recent, slice key, const meta_rows *rows, uint64_t era) {
    LOCK_SCOPE(&recent->lock);
    if (era != recent->era || recent->mem.held_bytes > KEPT_MAX_BYTES)
        return;
    meta_rows *kept = ARENA_NEW(&recent->mem, meta_rows);
    *kept = copy_rows(rows, &recent->mem);
    map_put(&recent->answers, key, kept);
}

status recent_read(recent_reads *recent, meta_statement statement, arena *mem, meta_rows *out,
                   error *err) {
    slice key = key_of(statement, mem);
    uint64_t era;
    if (recall(recent, key, mem, out, &era))
        return OK;
    TRY(meta_read(recent->meta, statement, mem, out, err));
    keep(recent, key, out, era);
    return OK;
}
