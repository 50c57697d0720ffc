#include "cli/record_shape.h"

#include "base/encoding.h"
#include "base/memory.h"

#include <stdio.h>

#define MAX_SCHEMA_BYTES (16 * MIB)

enum { SHOWN_DROPPED_KEYS = 10 };

status schema_file_load(invocation *in, const char *path, record_schema *out, error *err) {
    SCOPED(buffer_release) buffer text = {0};
    TRY(fs_read_file(in->rt->fs, path, MAX_SCHEMA_BYTES, &text, err));
    TRY_IN(json_schema_convert(buffer_view(&text), &(json_schema_options){0}, &in->mem, out, err),
           err, "%s", path);
    return OK;
}

void warn_of_dropped_keys(const text_vec *keys) {
    SCOPED(buffer_release) buffer list = {0};
    size_t shown = 0;
    VEC_EACH (key, keys) {
        if (shown == SHOWN_DROPPED_KEYS || !**key)
            continue;
        buffer_append_text(&list, shown++ ? ", " : ": ");
        json_quote(&list, slice_text(*key));
    }
    (void)fprintf(stderr, "Dropped keys that the schema does not have%s%s\n", buffer_text(&list),
                  shown > 0 && shown < keys->len ? " and more" : "");
}
