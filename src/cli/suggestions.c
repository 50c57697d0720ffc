#include "cli/suggestions.h"

#include "base/bytes.h"

enum { SUGGESTED_LENGTH_MAX = 40, SUGGESTED_DISTANCE_MAX = 2 };

static size_t edit_distance(slice a, slice b) {
    size_t row[SUGGESTED_LENGTH_MAX + 1];
    b = slice_take(b, SUGGESTED_LENGTH_MAX);
    for (size_t j = 0; j <= b.len; j++)
        row[j] = j;
    for (size_t i = 0; i < a.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.len; j++) {
            size_t replaced = diagonal + (a.ptr[i] != b.ptr[j]);
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
        }
    }
    return row[b.len];
}

void suggest_name(error *err, const char *prefix, slice typed, const text_vec *known) {
    const char *closest = NULL;
    size_t least = SUGGESTED_DISTANCE_MAX + 1;
    VEC_EACH (name, known) {
        size_t distance = edit_distance(typed, slice_text(*name));
        if (distance < least) {
            closest = *name;
            least = distance;
        }
    }
    if (closest)
        error_set(err, err->kind, "%s; did you mean %s%s?", err->text, prefix, closest);
}

const char *alternatives(const text_vec *names, arena *mem) {
    SCOPED(buffer_release) buffer text = {0};
    for (size_t i = 0; i < names->len; i++) {
        if (i > 0)
            buffer_append_text(&text, i + 1 < names->len ? ", " : " or ");
        buffer_append_text(&text, names->items[i]);
    }
    return arena_text(mem, buffer_view(&text));
}
