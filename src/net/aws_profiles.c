#include "net/aws_profiles.h"

#include "base/filesystem.h"
#include "base/memory.h"

#include <stdlib.h>

const char *aws_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *aws_profile_name(void) {
    return aws_variable("AWS_PROFILE") ?: aws_variable("AWS_DEFAULT_PROFILE") ?: "default";
}

// Null for a section of the config file that is not a profile, such as [sso-session x].
static json_t *open_section(json_t *profiles, slice heading, bool is_config, arena *mem) {
    slice name = slice_trim(slice_cut(&heading, ']'));
    if (is_config && !slice_is(name, "default") && !slice_skip_prefix(&name, SLICE("profile ")))
        return NULL;
    name = slice_trim(name);
    if (slice_skip_prefix(&name, SLICE("\"")))
        name = slice_cut(&name, '"');
    const char *key = json_string_value(doc_keep(mem, doc_string(name)));
    return doc_get(profiles, key) ?: doc_set_object(profiles, key);
}

static void parse_file(slice text, bool is_config, json_t *profiles, arena *mem) {
    json_t *section = NULL;
    size_t setting_indent = SIZE_MAX;
    while (text.len) {
        slice raw = slice_cut(&text, '\n');
        slice line = slice_trim(raw);
        if (!line.len || line.ptr[0] == '#' || line.ptr[0] == ';')
            continue;
        size_t indent = (size_t)(line.ptr - raw.ptr);
        if (indent > setting_indent)
            continue; // It belongs to the setting above, as those under "s3 =" do.
        if (slice_skip_prefix(&line, SLICE("["))) {
            section = open_section(profiles, line, is_config, mem);
            setting_indent = SIZE_MAX;
            continue;
        }
        setting_indent = indent;
        const char *name = arena_lower(mem, slice_trim(slice_cut(&line, '=')));
        if (section && slice_trim(line).len)
            json_object_set_new(section, name, doc_string(slice_trim(line)));
    }
}

static status load_file(const char *path, bool is_config, json_t *profiles, arena *mem,
                        error *err) {
    if (text_starts_with(path, "~/")) {
        const char *home = aws_variable("HOME");
        if (!home)
            return OK;
        path = arena_format(mem, "%s%s", home, path + 1);
    }
    SCOPED(buffer_release) buffer text = {0};
    status result = fs_read_file(&system_filesystem, path, 16 * MIB, &text, err);
    if (succeeded(result))
        parse_file(buffer_view(&text), is_config, profiles, mem);
    return result.code == ST_NOT_FOUND ? OK : result;
}

status aws_profiles_load(arena *mem, const json_t **out, error *err) {
    json_t *profiles = doc_keep(mem, json_object());
    *out = profiles;
    TRY(load_file(aws_variable("AWS_CONFIG_FILE") ?: "~/.aws/config", true, profiles, mem, err));
    return load_file(aws_variable("AWS_SHARED_CREDENTIALS_FILE") ?: "~/.aws/credentials", false,
                     profiles, mem, err);
}

status aws_default_region(arena *mem, const char **out, error *err) {
    *out = aws_variable("AWS_REGION") ?: aws_variable("AWS_DEFAULT_REGION");
    if (*out)
        return OK;
    const json_t *profiles;
    TRY(aws_profiles_load(mem, &profiles, err));
    *out = doc_text_or(doc_get(profiles, aws_profile_name()), "region", "us-east-1");
    return OK;
}
