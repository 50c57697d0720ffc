#include "delivery/outbox.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/random.h"
#include "bucket/buckets.h"
#include "delivery/options.h"
#include "delivery/remote.h"
#include "delivery/role.h"

// No client can name it, because a bucket's name has no underscore.
#define STAGING_BUCKET "calve_outbox"
#define PIECE_BYTES (256 * KIB)

static const char *prefix_of(const char *channel_id, arena *mem) {
    return arena_format(mem, "%s/", channel_id);
}

static object_name staged_name(const channel *c, const char *id, arena *mem) {
    return (object_name){STAGING_BUCKET, arena_format(mem, "%s%s", prefix_of(c->id, mem), id)};
}

status parcel_open(parcel *p, const delivery_dependencies *uses, const channel *c,
                   codec compression, arena *mem, error *err) {
    p->id = arena_copy_text(mem, uuid_random().text);
    TRY(object_create(uses->objects, staged_name(c, p->id, mem),
                      &(object_options){.skip_md5 = true}, &p->writer, err));
    p->packer = packer_open(compression, p->writer->sink);
    return OK;
}

static status write_pending(parcel *p, error *err) {
    TRY(packer_write(p->packer, buffer_view(&p->pending), err));
    p->pending.len = 0;
    return OK;
}

status parcel_drain(parcel *p, error *err) {
    return p->pending.len >= PIECE_BYTES ? write_pending(p, err) : OK;
}

status parcel_write(parcel *p, slice bytes, error *err) {
    if (bytes.len >= PIECE_BYTES) {
        TRY(write_pending(p, err));
        return packer_write(p->packer, bytes, err);
    }
    buffer_append(&p->pending, bytes);
    return parcel_drain(p, err);
}

status parcel_stage(parcel *p, error *err) {
    TRY(write_pending(p, err));
    TRY(packer_finish(p->packer, err));
    return object_commit(p->writer, err);
}

void parcel_close(parcel *p) {
    packer_close(&p->packer);
    object_writer_close(&p->writer);
    buffer_release(&p->pending);
}

static status copy_bytes(const byte_source *from, const byte_sink *to, error *err) {
    SCOPED(buffer_release) buffer piece = {0};
    for (uint64_t offset = 0; offset < from->size_bytes; offset += piece.len) {
        piece.len = 0;
        TRY(source_read(from, offset, MIN(PIECE_BYTES, from->size_bytes - offset), &piece, err));
        TRY(sink_write(to, buffer_view(&piece), err));
    }
    return OK;
}

static json_t *attributes_of(const channel_settings *s, const outbox_entry *entry, arena *mem) {
    json_t *attributes = doc_keep(mem, json_object());
    doc_set_text(attributes, "content-type",
                 entry->dead_letters ? "application/x-ndjson" : "application/octet-stream");
    if (!entry->dead_letters && !text_equal(s->storage_class, "STANDARD"))
        doc_set_text(attributes, "x-amz-storage-class", s->storage_class);
    return attributes;
}

static status copy_to_bucket(const delivery_dependencies *uses, const channel *c,
                             const outbox_entry *entry, const byte_source *staged, arena *mem,
                             error *err) {
    const channel_settings *s = &c->settings;
    bool is_remote = settings_remote(s) && !entry->dead_letters;
    object_store *store = uses->objects;
    object_name target = {.key = entry->key};
    if (is_remote)
        TRY(remote_reach_bucket(uses, c, mem, &store, &target.bucket, err));
    else
        TRY(role_use_bucket(uses, c, entry->dead_letters ? s->dead_letter_bucket : s->bucket,
                            entry->key, &target.bucket, err));
    SCOPED(object_writer_close) object_writer *writer = NULL;
    object_options options = {.attributes = attributes_of(s, entry, mem)};
    if (!is_remote)
        options.while_present = staged_name(c, entry->id, mem);
    TRY(object_create(store, target, &options, &writer, err));
    TRY(copy_bytes(staged, &writer->sink, err));
    return is_remote ? object_commit(writer, err)
                     : buckets_commit(target.bucket, writer, NULL, err);
}

static bool is_missing(status result, const error *err) {
    return result.code == ST_NOT_FOUND && error_is(err, "NoSuchKey");
}

static bool has_gone(const delivery_dependencies *uses, object_name staged, arena *mem) {
    object_info info;
    error err;
    return is_missing(object_head(uses->objects, staged, mem, &info, &err), &err);
}

status outbox_publish(const delivery_dependencies *uses, const channel *c,
                      const outbox_entry *entry, uint64_t *published_bytes, error *err) {
    SCOPED(arena_release) arena mem = {0};
    *published_bytes = 0;
    object_name name = staged_name(c, entry->id, &mem);
    SCOPED(object_reader_close) object_reader *staged = NULL;
    status result = object_open(uses->objects, name, &staged, err);
    if (is_missing(result, err))
        return OK;
    if (succeeded(result))
        result = copy_to_bucket(uses, c, entry, &staged->source, &mem, err);
    if (failed(result)) // Another node may have published it meanwhile.
        return has_gone(uses, name, &mem) ? OK : result;
    *published_bytes = staged->source.size_bytes;
    return outbox_discard(uses, c, entry->id, err);
}

status outbox_discard(const delivery_dependencies *uses, const channel *c, const char *id,
                      error *err) {
    SCOPED(arena_release) arena mem = {0};
    return object_delete(uses->objects, staged_name(c, id, &mem), err);
}

status outbox_discard_all(const delivery_dependencies *uses, const char *channel_id, error *err) {
    SCOPED(arena_release) arena mem = {0};
    return objects_delete_under(uses->objects, STAGING_BUCKET, prefix_of(channel_id, &mem), err);
}

status outbox_list(const delivery_dependencies *uses, const char *channel_id, arena *mem,
                   text_vec *ids, error *err) {
    object_query query = {STAGING_BUCKET, prefix_of(channel_id, mem)};
    object_page page;
    TRY(objects_list(uses->objects, &query, mem, &page, err));
    *ids = (text_vec){0};
    VEC_EACH (staged, &page.objects)
        VEC_PUSH_IN(mem, ids, staged->key + strlen(query.prefix));
    return OK;
}

status outbox_list_channels(const delivery_dependencies *uses, arena *mem, text_vec *ids,
                            error *err) {
    object_page page;
    TRY(objects_list(uses->objects, &(object_query){STAGING_BUCKET, .delimiter = "/"}, mem, &page,
                     err));
    *ids = (text_vec){0};
    VEC_EACH (prefix, &page.prefixes) {
        slice rest = slice_text(*prefix);
        VEC_PUSH_IN(mem, ids, arena_text(mem, slice_cut(&rest, '/')));
    }
    return OK;
}
