#include "format/avro/container.h"

#include "base/digest.h"
#include "base/memory.h"
#include "base/random.h"

#define MAGIC SLICE("Obj\1")
#define MAX_BLOCK_BYTES (64 * MIB)
#define WRITTEN_BLOCK_BYTES (64 * KIB)

enum { MAX_ATTRIBUTES = 1024, SNAPPY_CHECKSUM_BYTES = 4 };

static const avro_type bytes_type = {.kind = AVRO_BYTES};

slice avro_reader_attribute(const avro_reader *r, const char *key) {
    VEC_EACH (attribute, &r->attributes) {
        if (text_equal(attribute->key, key))
            return attribute->value;
    }
    return (slice){0};
}

static status choose_codec(slice name, codec *out, error *err) {
    if (!name.len || slice_is(name, "null"))
        *out = CODEC_NONE;
    else if (slice_is(name, "deflate"))
        *out = CODEC_DEFLATE;
    else if (slice_is(name, "snappy"))
        *out = CODEC_SNAPPY;
    else if (slice_is(name, "zstandard"))
        *out = CODEC_ZSTD;
    else
        return fail(err, ST_UNSUPPORTED, "the Avro codec '%.*s' is not supported",
                    SLICE_ARG(slice_take(name, 32)));
    return OK;
}

status avro_reader_open(avro_reader *r, slice bytes, error *err) {
    *r = (avro_reader){.blocks = cursor_over(bytes)};
    cursor *c = &r->blocks;
    if (!slice_equal(cursor_bytes(c, MAGIC.len), MAGIC))
        return fail(err, ST_CORRUPT, "not an Avro file");
    avro_items items = {.item = &bytes_type};
    while (avro_next_item(c, &items)) {
        avro_attribute attribute = {.key = arena_text(&r->mem, avro_read_bytes(c, &bytes_type))};
        attribute.value = avro_read_bytes(c, &bytes_type);
        VEC_PUSH_IN(&r->mem, &r->attributes, attribute);
        if (r->attributes.len > MAX_ATTRIBUTES)
            cursor_fail(c);
    }
    r->marker = cursor_bytes(c, AVRO_MARKER_BYTES);
    if (c->failed)
        return fail(err, ST_CORRUPT, "the Avro header is damaged");
    TRY(choose_codec(avro_reader_attribute(r, "avro.codec"), &r->packing, err));
    TRY(avro_schema_parse(avro_reader_attribute(r, "avro.schema"), &r->mem, &r->schema, err));
    if (r->schema->may_be_empty)
        return fail(err, ST_CORRUPT, "the Avro schema describes empty records");
    return OK;
}

static status unpack_block(avro_reader *r, slice packed, error *err) {
    slice checksum = {0};
    if (r->packing == CODEC_SNAPPY) {
        size_t length = packed.len - MIN(packed.len, SNAPPY_CHECKSUM_BYTES);
        checksum = slice_drop(packed, length);
        packed.len = length;
    }
    r->block.len = 0;
    if (failed(decompress_append(&r->codecs, r->packing, packed, MAX_BLOCK_BYTES, &r->block, err)))
        return fail(err, ST_CORRUPT, "an Avro block does not unpack: %s", err->text);
    cursor stored = cursor_over(checksum);
    if (r->packing == CODEC_SNAPPY && cursor_be32(&stored) != crc32_add(0, buffer_view(&r->block)))
        return fail(err, ST_CORRUPT, "an Avro block fails its checksum");
    r->record = cursor_over(buffer_view(&r->block));
    return OK;
}

static status read_block(avro_reader *r, error *err) {
    r->left_in_block = cursor_zigzag(&r->blocks);
    slice packed = avro_read_bytes(&r->blocks, &bytes_type);
    slice marker = cursor_bytes(&r->blocks, AVRO_MARKER_BYTES);
    if (r->left_in_block < 0 || !slice_equal(marker, r->marker))
        return fail(err, ST_CORRUPT, "an Avro block is cut short or damaged");
    return unpack_block(r, packed, err);
}

status avro_reader_next(avro_reader *r, bool *found, error *err) {
    *found = false;
    if (r->record.failed)
        return fail(err, ST_CORRUPT, "an Avro record is damaged");
    while (!r->left_in_block) {
        if (r->record.rest.len)
            return fail(err, ST_CORRUPT, "an Avro block holds more than its count of records");
        if (!r->blocks.rest.len)
            return OK;
        TRY(read_block(r, err));
    }
    r->left_in_block--;
    *found = true;
    return OK;
}

void avro_reader_release(avro_reader *r) {
    arena_release(&r->mem);
    compressor_release(&r->codecs);
    buffer_release(&r->block);
    *r = (avro_reader){0};
}

static void write_attribute(buffer *out, const char *key, slice value) {
    avro_write_bytes(out, slice_text(key));
    avro_write_bytes(out, value);
}

void avro_writer_start(avro_writer *w, const char *schema_json, const avro_attribute *attributes,
                       size_t attribute_count) {
    *w = (avro_writer){0};
    random_bytes(w->marker, sizeof w->marker);
    buffer_append(&w->output, MAGIC);
    avro_write_long(&w->output, (int64_t)attribute_count + 2);
    write_attribute(&w->output, "avro.schema", slice_text(schema_json));
    write_attribute(&w->output, "avro.codec", SLICE("deflate"));
    for (size_t i = 0; i < attribute_count; i++)
        write_attribute(&w->output, attributes[i].key, attributes[i].value);
    avro_write_long(&w->output, 0);
    buffer_append(&w->output, slice_of(w->marker, sizeof w->marker));
}

static void write_block(avro_writer *w) {
    SCOPED(buffer_release) buffer packed = {0};
    compress_append(&w->codecs, CODEC_DEFLATE, buffer_view(&w->record), &packed);
    avro_write_long(&w->output, w->waiting_count);
    avro_write_bytes(&w->output, buffer_view(&packed));
    buffer_append(&w->output, slice_of(w->marker, sizeof w->marker));
    w->record.len = 0;
    w->waiting_count = 0;
}

void avro_writer_end_record(avro_writer *w) {
    w->waiting_count++;
    if (w->record.len >= WRITTEN_BLOCK_BYTES)
        write_block(w);
}

slice avro_writer_finish(avro_writer *w) {
    if (w->waiting_count)
        write_block(w);
    return buffer_view(&w->output);
}

void avro_writer_release(avro_writer *w) {
    buffer_release(&w->record);
    buffer_release(&w->output);
    compressor_release(&w->codecs);
    *w = (avro_writer){0};
}
