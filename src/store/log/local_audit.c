#include "store/log/local_audit.h"

#include "store/log/local_log.h"

static status check_log(const filesystem *fs, const char *directory, findings *found,
                        uint64_t *record_count, error *err) {
    SCOPED(vec_release) base_vec bases = {0};
    TRY(local_list_segments(fs, directory, &bases, err));
    for (size_t i = 0; i < bases.len; i++) {
        uint64_t end = i + 1 < bases.len ? bases.items[i + 1] : LOG_NO_END;
        log_path path = local_segment_in(directory, bases.items[i]);
        findings_note(found, segment_check(fs, path.text, bases.items[i], end, record_count, err),
                      err);
    }
    return OK;
}

status local_logs_check(const filesystem *fs, const char *directory, findings *found,
                        uint64_t *record_count, error *err) {
    SCOPED(arena_release) arena mem = {0};
    text_vec ids;
    TRY(fs_list(fs, directory, &mem, &ids, err));
    VEC_EACH (id, &ids) {
        const char *log = arena_format(&mem, "%s/%s", directory, *id);
        findings_note(found, check_log(fs, log, found, record_count, err), err);
    }
    return OK;
}

// Starts again if retention removes a segment meanwhile, since a copy must have no hole.
static status pin_log(const filesystem *fs, const char *directory, const char *destination,
                      file_pins *pins, error *err) {
    for (size_t pinned_before = pins->len;; pins_keep_first(pins, pinned_before)) {
        SCOPED(vec_release) base_vec bases = {0};
        status result = local_list_segments(fs, directory, &bases, err);
        if (result.code == ST_NOT_FOUND)
            return OK; // Its stream has been deleted.
        for (size_t i = 0; i < bases.len && succeeded(result); i++)
            result = pins_add(pins, fs, local_segment_in(directory, bases.items[i]).text,
                              local_segment_in(destination, bases.items[i]).text, err);
        if (result.code != ST_NOT_FOUND)
            return result;
    }
}

status local_logs_pin(const filesystem *fs, const char *directory, const char *destination,
                      file_pins *pins, error *err) {
    SCOPED(arena_release) arena mem = {0};
    text_vec ids;
    TRY(fs_make_directories(fs, destination, err));
    TRY(fs_list(fs, directory, &mem, &ids, err));
    VEC_EACH (id, &ids)
        TRY(pin_log(fs, arena_format(&mem, "%s/%s", directory, *id),
                    arena_format(&mem, "%s/%s", destination, *id), pins, err));
    return OK;
}
