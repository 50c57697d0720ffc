#include "cli/data_directory.h"

#include "access/identities.h"
#include "base/document.h"
#include "base/file_pins.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

#define VERSION_PREFIX "calve data directory "
#define ROOT_KEYS_NAME "root-keys.json"
enum { CURRENT_VERSION = 1 };

const flag data_directory_flags[] = {
    {"data", "DIR", "The server's data directory", "./calve-data"},
    {0},
};

static const char *inside(const char *path, const char *name, arena *mem) {
    return arena_format(mem, "%s/%s", path, name);
}

static status read_line(const filesystem *fs, const char *path, arena *mem, slice *out,
                        error *err) {
    SCOPED(buffer_release) buffer contents = {0};
    TRY(fs_read_file(fs, path, 64 * KIB, &contents, err));
    *out = arena_copy(mem, slice_trim(buffer_view(&contents)));
    return OK;
}

// A first start that was cut short leaves only the lock and a draft of the version.
static status check_is_unused(const filesystem *fs, const char *path, arena *mem, error *err) {
    text_vec names;
    TRY(fs_list(fs, path, mem, &names, err));
    VEC_EACH (name, &names) {
        if (text_index(TEXTS("lock", "lost+found"), *name) < 0 &&
            !text_starts_with(*name, "VERSION."))
            return fail(err, ST_INVALID,
                        "%s is not a Calve data directory: it holds '%s' and no VERSION file. "
                        "Give --data an empty or a new folder",
                        path, *name);
    }
    return OK;
}

static status check_version(const filesystem *fs, const char *path, bool *is_new, error *err) {
    SCOPED(arena_release) arena mem = {0};
    slice line;
    status read = read_line(fs, inside(path, "VERSION", &mem), &mem, &line, err);
    *is_new = read.code == ST_NOT_FOUND;
    if (*is_new)
        return check_is_unused(fs, path, &mem, err);
    TRY(read);

    uint64_t version;
    if (!slice_skip_prefix(&line, SLICE(VERSION_PREFIX)) || !slice_to_u64(line, &version))
        return fail(err, ST_CORRUPT, "%s/VERSION is damaged, or is not Calve's", path);
    if (version > CURRENT_VERSION)
        return fail(err, ST_UNSUPPORTED,
                    "%s has format version %" PRIu64 " and this Calve reads up to %d; use a newer "
                    "Calve",
                    path, version, CURRENT_VERSION);
    return OK;
}

const char *data_directory_scratch(const char *path, arena *mem) {
    return inside(path, "scratch", mem);
}

const char *data_directory_metadata(const char *path, arena *mem) {
    return inside(path, "metadata.db", mem);
}

const char *data_directory_objects(const char *path, arena *mem) {
    return inside(path, "objects", mem);
}

const char *data_directory_logs(const char *path, arena *mem) {
    return inside(path, "log", mem);
}

status data_directory_check(const filesystem *fs, const char *path, error *err) {
    SCOPED(arena_release) arena mem = {0};
    file_info info;
    status found = fs_inspect(fs, inside(path, "VERSION", &mem), &info, err);
    if (found.code == ST_NOT_FOUND)
        return fail(err, ST_NOT_FOUND,
                    "%s is not a Calve data directory: it has no VERSION file. Give --data the "
                    "right folder",
                    path);
    bool is_new;
    return check_version(fs, path, &is_new, err);
}

static bool is_missing(const filesystem *fs, const char *path) {
    file_info info;
    error ignored;
    return fs_inspect(fs, path, &info, &ignored).code == ST_NOT_FOUND;
}

bool data_directory_is_of_node(const filesystem *fs, const char *path) {
    SCOPED(arena_release) arena mem = {0};
    return is_missing(fs, data_directory_metadata(path, &mem)) &&
           is_missing(fs, data_directory_logs(path, &mem));
}

status data_directory_lock(const filesystem *fs, const char *path, file **lock, error *err) {
    SCOPED(arena_release) arena mem = {0};
    TRY(file_open(fs, inside(path, "lock", &mem), FILE_REPLACE, lock, err));
    status locked = file_lock(*lock, err);
    if (locked.code == ST_IN_USE)
        return fail(err, ST_IN_USE, "another Calve server is using %s", path);
    return locked;
}

status data_directory_finish_copy(const filesystem *fs, const char *from, const char *to,
                                  error *err) {
    SCOPED(arena_release) arena mem = {0};
    static const char *const loose_files[] = {ROOT_KEYS_NAME, "audit.jsonl", "audit.jsonl.1"};
    SCOPED(pins_release) file_pins pins = {0};
    for (size_t i = 0; i < COUNT_OF(loose_files); i++) {
        const char *name = loose_files[i];
        status pinned = pins_add(&pins, fs, inside(from, name, &mem), inside(to, name, &mem), err);
        if (pinned.code != ST_NOT_FOUND)
            TRY(pinned);
    }
    TRY(pins_copy(&pins, fs, err));
    TRY(fs_sync_directory(fs, to, err));

    SCOPED(buffer_release) buffer version = {0};
    TRY(fs_read_file(fs, inside(from, "VERSION", &mem), KIB, &version, err));
    return fs_write_file(fs, inside(to, "VERSION", &mem), buffer_view(&version), err);
}

status data_directory_open(const filesystem *fs, const char *path, file **lock, error *err) {
    SCOPED(arena_release) arena mem = {0};
    bool is_new;
    TRY(fs_make_directories(fs, path, err));
    TRY(check_version(fs, path, &is_new, err));

    SCOPED(file_close) file *held = NULL;
    TRY(data_directory_lock(fs, path, &held, err));

    if (is_new) {
        const char *line = arena_format(&mem, VERSION_PREFIX "%d\n", CURRENT_VERSION);
        TRY(fs_write_file(fs, inside(path, "VERSION", &mem), slice_text(line), err));
    }
    const char *scratch = data_directory_scratch(path, &mem);
    TRY(fs_remove_tree(fs, scratch, err));
    TRY(fs_make_directories(fs, scratch, err));
    *lock = held;
    held = NULL;
    return OK;
}

status data_directory_set_root_keys(const filesystem *fs, const char *path, const access_keys *root,
                                    error *err) {
    SCOPED(arena_release) arena mem = {0};
    json_t *keys = doc_keep(&mem, json_object());
    doc_set_text(keys, "access_key_id", root->access_key_id);
    doc_set_text(keys, "secret_access_key", root->secret_access_key);
    return fs_write_file(fs, inside(path, ROOT_KEYS_NAME, &mem), slice_text(doc_dump(&mem, keys)),
                         err);
}

static status read_root_keys(const filesystem *fs, const char *key_path, arena *mem,
                             access_keys *out, error *err) {
    slice text;
    json_t *keys;
    TRY(read_line(fs, key_path, mem, &text, err));
    // The parser's message would quote the file, and so the secret.
    if (succeeded(doc_parse(text, mem, &keys, err))) {
        out->access_key_id = doc_text(keys, "access_key_id");
        out->secret_access_key = doc_text(keys, "secret_access_key");
    }
    if (!out->access_key_id || !out->secret_access_key)
        return fail(err, ST_CORRUPT, "%s is damaged; remove it to get new root keys", key_path);
    return OK;
}

static const char *from_environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

status root_keys_from_environment(access_keys *out, error *err) {
    *out = (access_keys){
        .access_key_id = from_environment("CALVE_ROOT_ACCESS_KEY_ID"),
        .secret_access_key = from_environment("CALVE_ROOT_SECRET_ACCESS_KEY"),
    };
    if (!out->access_key_id != !out->secret_access_key)
        return fail(
            err, ST_INVALID,
            "set both CALVE_ROOT_ACCESS_KEY_ID and CALVE_ROOT_SECRET_ACCESS_KEY, or neither");
    return OK;
}

status data_directory_root_keys(const filesystem *fs, const char *path, bool may_create, arena *mem,
                                access_keys *out, error *err) {
    TRY(root_keys_from_environment(out, err));
    if (out->access_key_id)
        return OK;

    const char *key_path = inside(path, ROOT_KEYS_NAME, mem);
    status read = read_root_keys(fs, key_path, mem, out, err);
    if (read.code != ST_NOT_FOUND)
        return read;
    if (!may_create)
        return fail(err, ST_NOT_FOUND,
                    "%s holds no root keys. Start `calve serve` first, or give its --data, or set "
                    "the CALVE_ROOT_ variables that it was started with",
                    path);
    *out = iam_new_keys(mem);
    return data_directory_set_root_keys(fs, path, out, err);
}

status data_directory_set_endpoint(const filesystem *fs, const char *path, const char *url,
                                   error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *line = arena_format(&mem, "%s\n", url);
    return fs_write_file(fs, inside(path, "endpoint", &mem), slice_text(line), err);
}

status data_directory_endpoint(const filesystem *fs, const char *path, arena *mem, const char **url,
                               error *err) {
    slice line;
    status read = read_line(fs, inside(path, "endpoint", mem), mem, &line, err);
    if (read.code == ST_NOT_FOUND)
        return fail(err, ST_NOT_FOUND,
                    "no server has run in %s. Start `calve serve` first, or give its --data", path);
    TRY(read);
    *url = (const char *)line.ptr;
    return OK;
}
