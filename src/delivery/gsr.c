#include "delivery/gsr.h"

#include "base/cursor.h"
#include "base/random.h"
#include "delivery/role.h"
#include "registry/registry.h"

enum { HEADER_VERSION = 3, COMPRESSION_NONE = 0, COMPRESSION_ZLIB = 5 };

#define invalid_schema(err, ...) fail_as(err, ST_INVALID, "InvalidSchema", __VA_ARGS__)

static status check_version(const gsr_decoder *d, const char *id, error *err) {
    const channel *c = d->channel;
    if (text_equal(id, c->schema_version_id))
        return OK;
    if (d->uses->profile->strict_aws)
        return invalid_schema(err, "the schema version %s is not the channel's", id);

    SCOPED(arena_release) arena mem = {0};
    schema_version version;
    status found = registry_get_version(
        d->uses->registry, (version_ref){{c->settings.region}, .id = id}, &mem, &version, err);
    if (found.code == ST_NOT_FOUND)
        return invalid_schema(err, "the schema version %s is not in the registry", id);
    TRY(found);
    if (!text_equal(version.owner.arn, c->settings.schema_arn) || !version.is_available)
        return invalid_schema(err, "%s is not an available version of the channel's schema", id);
    return role_may(d->uses, c, "glue:GetSchemaVersion", version.owner.arn,
                    version.owner.registry_arn, err);
}

bool gsr_has_header(slice record) {
    return record.len > 0 && record.ptr[0] == HEADER_VERSION;
}

status gsr_decode(gsr_decoder *d, slice record, slice *payload, error *err) {
    cursor header = cursor_over(record);
    uint8_t header_version = cursor_byte(&header);
    uint8_t compression = cursor_byte(&header);
    slice version_id = cursor_bytes(&header, UUID_BYTES);
    if (header.failed || header_version != HEADER_VERSION ||
        (compression != COMPRESSION_NONE && compression != COMPRESSION_ZLIB))
        return invalid_schema(err, "the record does not start with the schema registry's header");
    if (!set_has(&d->known_versions, version_id)) {
        TRY(check_version(d, uuid_to_text(version_id.ptr).text, err));
        set_add(&d->known_versions, version_id);
    }

    *payload = header.rest;
    if (compression == COMPRESSION_NONE)
        return OK;
    if (failed(record_unpacker_decompress(&d->unpacker, CODEC_ZLIB, header.rest,
                                          RECORD_MAX_UNPACKED_BYTES, err)))
        return fail(err, ST_INVALID, "%s", err->text);
    *payload = buffer_view(&d->unpacker.text);
    return OK;
}

void gsr_decoder_release(gsr_decoder *d) {
    map_release(&d->known_versions);
    record_unpacker_release(&d->unpacker);
}
