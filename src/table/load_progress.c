#include "table/load_progress.h"

#include "base/stored_document.h"
#include "table/mark.h"

#define PROPERTY_PREFIX "calve.load."
#define UNDONE_SEQUENCE INT64_MAX // No snapshot is after it, so main never holds the mark.

enum { PROGRESS_VERSION = 1, MAX_ID_LENGTH = 128 };

status load_property_name(const char *load_id, arena *mem, const char **out, error *err) {
    bool is_good = *load_id && strlen(load_id) <= MAX_ID_LENGTH;
    for (const char *c = load_id; *c; c++)
        is_good = is_good && (ascii_is_alnum((uint8_t)*c) || strchr("_.:/-", *c));
    if (!is_good)
        return fail(err, ST_INVALID, "a load's id has 1 to %d letters, digits and _.:/-",
                    MAX_ID_LENGTH);
    *out = arena_format(mem, PROPERTY_PREFIX "%s", load_id);
    return OK;
}

status load_progress_read(const table_metadata *m, const char *property, load_progress *out,
                          error *err) {
    *out = (load_progress){0};
    const char *text = metadata_property(m, property);
    if (!text)
        return OK;
    SCOPED(arena_release) arena mem = {0};
    json_t *stored;
    if (failed(stored_parse(slice_text(text), &mem, &stored, err)) ||
        doc_int(stored, "version", 0) != PROGRESS_VERSION || doc_int(stored, "bytes", -1) < 0)
        return fail(err, ST_UNSUPPORTED, "the table's property %s is not one that Calve can read",
                    property);
    *out = (load_progress){
        .input_bytes = (uint64_t)doc_int(stored, "bytes", 0),
        .checksum = (uint32_t)doc_int(stored, "crc32c", 0),
        .after_sequence = doc_int(stored, "afterSequence", 0),
        .made_table = doc_bool(stored, "madeTable", false),
    };
    if (!main_holds_mark(m, property, out->after_sequence))
        return fail(err, ST_CONFLICT,
                    "the table was rolled back past this load's last commit; to load the rows "
                    "again, choose another load id");
    return OK;
}

const char *load_progress_text(const load_progress *progress, arena *mem) {
    json_t *stored = doc_keep(mem, json_object());
    doc_set_int(stored, "version", PROGRESS_VERSION);
    doc_set_int(stored, "bytes", (int64_t)progress->input_bytes);
    doc_set_int(stored, "crc32c", progress->checksum);
    doc_set_int(stored, "afterSequence", progress->after_sequence);
    doc_set_bool(stored, "madeTable", progress->made_table);
    return doc_dump(mem, stored);
}

json_t *load_progress_seal_undone(const table_metadata *m, arena *mem) {
    json_t *sealed = doc_keep(mem, json_object());
    const char *property;
    json_t *value;
    json_object_foreach ((json_t *)m->properties, property, value) {
        load_progress progress;
        error undone;
        if (!text_starts_with(property, PROPERTY_PREFIX) ||
            load_progress_read(m, property, &progress, &undone).code != ST_CONFLICT ||
            progress.after_sequence == UNDONE_SEQUENCE)
            continue;
        progress.after_sequence = UNDONE_SEQUENCE;
        doc_set_text(sealed, property, load_progress_text(&progress, mem));
    }
    return sealed;
}
