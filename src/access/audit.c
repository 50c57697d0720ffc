#include "access/audit.h"

#include "base/calendar.h"
#include "base/memory.h"

#define ROTATE_AT_BYTES (64 * MIB)
enum { LINE_VERSION = 1 };

struct audit_log {
    runtime *rt;
    char *path;

    mutex lock;
    file *current; // Null after a failed rotation, until the next line.
    uint64_t size_bytes;
    bool is_failing;
};

// A crash may have cut the last line short; the next must not run on from it.
static status end_last_line(audit_log *audit, error *err) {
    SCOPED(buffer_release) buffer last = {0};
    if (audit->size_bytes == 0)
        return OK;
    TRY(file_read(audit->current, audit->size_bytes - 1, 1, &last, err));
    if (last.ptr[0] == '\n')
        return OK;
    TRY(file_write(audit->current, audit->size_bytes, SLICE("\n"), err));
    audit->size_bytes++;
    return OK;
}

static status open_current(audit_log *audit, error *err) {
    status opened = file_open(audit->rt->fs, audit->path, FILE_UPDATE, &audit->current, err);
    if (opened.code == ST_NOT_FOUND)
        opened = file_open(audit->rt->fs, audit->path, FILE_CREATE, &audit->current, err);
    TRY(opened);
    return file_size(audit->current, &audit->size_bytes, err);
}

static status append(audit_log *audit, slice line, error *err) {
    if (audit->current && audit->size_bytes >= ROTATE_AT_BYTES) {
        SCOPED(buffer_release) buffer older = {0};
        buffer_format(&older, "%s.1", audit->path);
        file_close(&audit->current);
        TRY(fs_rename(audit->rt->fs, audit->path, buffer_text(&older), err));
    }
    if (!audit->current) {
        TRY(open_current(audit, err));
        TRY(end_last_line(audit, err));
    }
    TRY(file_write(audit->current, audit->size_bytes, line, err));
    audit->size_bytes += line.len;
    return OK;
}

status audit_open(runtime *rt, const char *path, audit_log **out, error *err) {
    *out = NEW(audit_log);
    **out = (audit_log){.rt = rt, .path = memory_copy_text(path)};
    status opened = open_current(*out, err);
    file_close(&(*out)->current); // That was a trial: it needs no space, even on a full disk.
    if (failed(opened))
        audit_close(out);
    return opened;
}

void audit_write(audit_log *audit, const json_t *event) {
    SCOPED(buffer_release) buffer line = {0};
    json_t *stamped = json_object();
    doc_set_int(stamped, "v", LINE_VERSION);
    doc_set_text(stamped, "time", time_to_text(clock_now_ms(&audit->rt->clock), TIME_RFC3339).text);
    json_object_update(stamped, (json_t *)event);
    doc_write(&line, stamped);
    json_decref(stamped);
    buffer_append_byte(&line, '\n');

    LOCK_SCOPE(&audit->lock);
    error err;
    bool was_failing = audit->is_failing;
    audit->is_failing = failed(append(audit, buffer_view(&line), &err));
    if (audit->is_failing && !was_failing)
        LOG_ERROR(&audit->rt->log, "the audit log is losing lines: %s", err.text);
}

void audit_close(audit_log **audit) {
    if (!*audit)
        return;
    error err;
    if ((*audit)->current && failed(file_sync((*audit)->current, &err)))
        LOG_ERROR(&(*audit)->rt->log, "%s", err.text);
    file_close(&(*audit)->current);
    memory_free((*audit)->path);
    memory_release(audit);
}
