#include "base/encoding.h"
#include "base/random.h"
#include "base/utf8.h"
#include "store/object/index.h"

enum { SEGMENT_MAX_BYTES = 200, PLAIN_KEY_MAX_BYTES = 700, PLAIN_KEY_MAX_DEPTH = 16 };

// A leading dot is left to the backends' own names, which also rules out "." and "..".
static bool is_plain_segment(slice segment) {
    if (segment.len == 0 || segment.len > SEGMENT_MAX_BYTES || segment.ptr[0] == '.')
        return false;
    for (size_t i = 0; i < segment.len; i++)
        if (!ascii_is_alnum(segment.ptr[i]) && !strchr("-_.=+%@,", segment.ptr[i]))
            return false;
    return true;
}

bool index_is_plain_key(const char *key) {
    slice rest = slice_text(key);
    if (rest.len > PLAIN_KEY_MAX_BYTES || text_ends_with(key, "/"))
        return false;
    for (int depth = 0; rest.len; depth++)
        if (depth == PLAIN_KEY_MAX_DEPTH || !is_plain_segment(slice_cut(&rest, '/')))
            return false;
    return true;
}

status index_check_bucket(const char *bucket, error *err) {
    if (!is_plain_segment(slice_text(bucket)))
        return fail_as(err, ST_INVALID, "InvalidBucketName", "'%s' is not a bucket's name", bucket);
    return OK;
}

static status check_name(object_name name, error *err) {
    TRY(index_check_bucket(name.bucket, err));
    slice key = slice_text(name.key);
    if (key.len > OBJECT_KEY_MAX_BYTES)
        return fail_as(err, ST_INVALID, "KeyTooLong", "a key of %zu bytes is over the limit of %d",
                       key.len, OBJECT_KEY_MAX_BYTES);
    if (key.len == 0 || !utf8_is_valid(key))
        return fail(err, ST_INVALID, "a key must be UTF-8, and not empty");
    return OK;
}

static void add_attributes(draft *d, const json_t *attributes) {
    if (attributes)
        json_object_update_new(d->entry.info.attributes, json_deep_copy(attributes));
}

static const char *as_hex(arena *mem, slice bytes) {
    char *text = ARENA_ARRAY(mem, char, (2 * bytes.len) + 1);
    hex_write(text, bytes);
    return text;
}

status draft_start(draft *d, object_name name, const object_options *options, error *err) {
    TRY(check_name(name, err));
    uint8_t id[OBJECT_ID_BYTES];
    random_bytes(id, sizeof id);
    d->entry.id = as_hex(&d->mem, slice_of(id, sizeof id));
    d->entry.bucket = arena_copy_text(&d->mem, name.bucket);
    d->entry.info.key = arena_copy_text(&d->mem, name.key);
    d->entry.info.attributes = doc_keep(&d->mem, json_object());
    add_attributes(d, options->attributes);
    d->if_absent = options->if_absent;
    d->if_match = arena_copy_text(&d->mem, options->if_match);
    d->while_present.bucket = arena_copy_text(&d->mem, options->while_present.bucket);
    d->while_present.key = arena_copy_text(&d->mem, options->while_present.key);
    d->skip_md5 = options->skip_md5;
    d->md5 = hasher_start(DIGEST_MD5);
    return OK;
}

object_name draft_name(const draft *d) {
    return (object_name){d->entry.bucket, d->entry.info.key};
}

void draft_add(draft *d, slice bytes) {
    d->entry.info.size_bytes += bytes.len;
    if (!d->skip_md5)
        hasher_add(&d->md5, bytes);
}

// Clients take an ETag with a dash for that of a multipart upload, and so not for an MD5.
static const char *own_etag(draft *d) {
    if (d->skip_md5)
        return arena_format(&d->mem, "%s-1", d->entry.id);
    digest md5 = hasher_finish(&d->md5);
    return as_hex(&d->mem, digest_view(&md5));
}

void draft_seal(draft *d, const object_seal *seal) {
    add_attributes(d, seal->attributes);
    d->entry.info.etag = seal->etag ? arena_copy_text(&d->mem, seal->etag) : own_etag(d);
}

status draft_check_guards(draft *d, const object_seal *seal, meta_txn *txn, error *err) {
    if (seal->guard.check)
        TRY(seal->guard.check(txn, seal->guard.subject, err));
    if (!d->while_present.bucket)
        return OK;
    index_entry other;
    status found = index_lock(txn, d->while_present, &d->mem, &other, err);
    if (found.code == ST_NOT_FOUND)
        return fail_as(err, ST_CONFLICT, "PreconditionFailed", "%s", err->text);
    return found;
}

status draft_check(const draft *d, status found, const index_entry *old, error *err) {
    if (failed(found))
        return found.code == ST_NOT_FOUND && !d->if_match ? OK : found;
    if (d->if_absent)
        return fail_as(err, ST_EXISTS, "PreconditionFailed", "s3://%s/%s already exists",
                       d->entry.bucket, d->entry.info.key);
    return d->if_match ? index_check_etag(old, d->if_match, err) : OK;
}

status draft_refuse_as_ended(const draft *d, error *err) {
    return fail(err, ST_IO, "the write of s3://%s/%s has already ended", d->entry.bucket,
                d->entry.info.key);
}
