#include "table/mark.h"

bool main_holds_mark(const table_metadata *m, const char *property, int64_t after_sequence) {
    const snapshot *s = m->current_snapshot;
    while (s && s->sequence_number > after_sequence) {
        SCOPED(arena_release) arena mem = {0};
        const char *text = doc_text(snapshot_summary(s, &mem), property);
        if (text)
            return text_equal(text, metadata_property(m, property));
        const snapshot *parent = metadata_find_snapshot(m, s->parent_id);
        if (!parent)
            return true; // It has expired since, and later snapshots build on it.
        s = parent->sequence_number < s->sequence_number ? parent : NULL;
    }
    return false;
}
