#include "base/stream_io.h"

#include <inttypes.h>

status source_read(const byte_source *source, uint64_t offset, size_t count, buffer *out,
                   error *err) {
    if (offset > source->size_bytes || count > source->size_bytes - offset)
        return fail(err, ST_CORRUPT,
                    "%s has %" PRIu64 " bytes, too few to read %zu at offset %" PRIu64,
                    source->name, source->size_bytes, count, offset);
    buffer_reserve(out, count);
    return count ? source->read(source->context, offset, count, out, err) : OK;
}

status sink_write(const byte_sink *sink, slice bytes, error *err) {
    return bytes.len ? sink->write(sink->context, bytes, err) : OK;
}

static status read_memory(void *context, uint64_t offset, size_t count, buffer *out, error *err) {
    (void)err;
    const slice *bytes = context;
    buffer_append(out, slice_of(bytes->ptr + offset, count));
    return OK;
}

byte_source source_of_memory(const char *name, const slice *bytes) {
    return (byte_source){name, bytes->len, read_memory, (void *)bytes};
}

static status read_file(void *context, uint64_t offset, size_t count, buffer *out, error *err) {
    return file_read(context, offset, count, out, err);
}

status source_of_file(file *f, byte_source *out, error *err) {
    *out = (byte_source){.name = file_path(f), .read = read_file, .context = f};
    return file_size(f, &out->size_bytes, err);
}

static status write_buffer(void *context, slice bytes, error *err) {
    (void)err;
    buffer_append(context, bytes);
    return OK;
}

byte_sink sink_to_buffer(buffer *out) {
    return (byte_sink){write_buffer, out};
}

static status write_file(void *context, slice bytes, error *err) {
    file_appender *appender = context;
    TRY(file_write(appender->to, appender->offset, bytes, err));
    appender->offset += bytes.len;
    return OK;
}

byte_sink sink_to_file(file_appender *appender) {
    return (byte_sink){write_file, appender};
}
