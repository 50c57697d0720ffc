#include "api/s3/transfer.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "net/aws_chunked.h"
#include "net/xml.h"

// A longer copy answers 200 at once and then sends a space after each step, as S3 does, so that the
// client does not time out and no worker is held for long.
#define COPY_AT_ONCE_BYTES (256 * MIB)
#define COPY_STEP_BYTES (32 * MIB)

const shape s3_part_input[] = {
    S3_UPLOAD_ID_RULE,
    {"partNumber", SHAPE_INT, .required = true, .min = 1, .max = UPLOAD_MAX_PARTS},
    {0},
};

status s3_find_upload(api_call *call, upload *out, error *err) {
    return upload_find(call->services->buckets, s3_name(call), doc_text(call->input, "uploadId"),
                       call->mem, out, err);
}

// Slow clients hold their pieces for long, so they leave a quarter of the budget to other requests.
status s3_reserve(api_call *call, size_t bytes, reservation *out, error *err) {
    budget *requests = &call->services->rt->request_memory;
    if (budget_used(requests) > requests->limit_bytes / 4 * 3 ||
        !budget_reserve(requests, bytes, 0, out))
        return fail(err, ST_THROTTLED, "Too many transfers at once for --memory. Try again soon.");
    return OK;
}

s3_transfer *s3_transfer_new(api_call *call) {
    s3_transfer *t = ARENA_NEW(call->mem, s3_transfer);
    t->call = call;
    t->options.skip_md5 = true; // The digests have it.
    t->options.leaves_reserve = true;
    return t;
}

status s3_transfer_new_part(api_call *call, s3_transfer **out, error *err) {
    upload *u = ARENA_NEW(call->mem, upload);
    TRY(s3_find_upload(call, u, err));
    const s3_checksum *algorithm;
    TRY(s3_checksum_named(doc_text(u->attributes, S3_CHECKSUM_ALGORITHM), &algorithm, err));
    *out = s3_transfer_new(call);
    (*out)->part_of = u;
    (*out)->digests = s3_digests_start(algorithm);
    return OK;
}

static void release(void *transfer) {
    s3_transfer *t = transfer;
    object_writer_close(&t->writer);
    object_reader_close(&t->reader);
    buffer_release(&t->piece);
    reservation_release(&t->memory);
}

static status open_writer(s3_transfer *t, error *err) {
    api_call *call = t->call;
    object_name name = s3_name(call);
    if (t->part_of)
        name = upload_part_name(t->part_of, (int)doc_int(call->input, "partNumber", 0), call->mem);
    return object_create(call->services->objects, name, &t->options, &t->writer, err);
}

static status write_piece(s3_transfer *t, slice bytes, error *err) {
    t->written_bytes += bytes.len;
    s3_digests_add(&t->digests, bytes);
    return sink_write(&t->writer->sink, bytes, err);
}

static status commit(s3_transfer *t, const http_pairs *trailers, error *err) {
    object_seal seal;
    TRY(s3_digests_finish(&t->digests, t->call, trailers, &seal, err));
    if (t->etag)
        seal.etag = t->etag;
    if (t->part_of) {
        // If the upload has ended meanwhile, the next sweep removes the part.
        upload still_open;
        TRY(object_commit_sealed(t->writer, &seal, err));
        TRY(s3_find_upload(t->call, &still_open, err));
    } else {
        TRY(s3_commit_object(t->call, t->writer, &seal, err));
    }
    return t->finish(t, &seal, err);
}

static status check_length(uint64_t size_bytes, error *err) {
    if (size_bytes > S3_PUT_MAX_BYTES)
        return fail_as(err, ST_LIMIT, "EntityTooLarge",
                       "One request carries at most 5 GiB: use a multipart upload.");
    return OK;
}

static status on_decoded(void *transfer, slice bytes, error *err) {
    s3_transfer *t = transfer;
    TRY(check_length(t->written_bytes + bytes.len, err));
    return write_piece(t, bytes, err);
}

static status on_received(void *transfer, slice bytes, error *err) {
    return payload_write(((s3_transfer *)transfer)->payload, bytes, err);
}

static void on_body_end(void *transfer, status result, error *err) {
    s3_transfer *t = transfer;
    if (succeeded(result))
        result = payload_finish(t->payload, err);
    if (succeeded(result))
        result = commit(t, payload_trailers(t->payload), err);
    release(t);
    api_finish(t->call, result, err);
}

status s3_transfer_receive(s3_transfer *t, error *err) {
    api_call *call = t->call;
    TRY(s3_digests_of_request(call, t->digests.algorithm, &t->digests, err));
    TRY(payload_open(call->http, call->signature, (byte_sink){on_decoded, t}, &t->payload, err));
    TRY(check_length((uint64_t)MAX(payload_length(t->payload), 0), err));
    TRY(open_writer(t, err));
    api_detach(call);
    http_receive(call->http, (http_consumer){on_received, on_body_end, t});
    return OK;
}

static status open_source(s3_transfer *t, const s3_source *source, error *err) {
    status opened = object_open(t->call->services->objects, source->name, &t->reader, err);
    if (opened.code == ST_NOT_FOUND ||
        (succeeded(opened) && !text_equal(t->reader->info.etag, source->etag)))
        return fail(err, ST_CONFLICT, "What was being copied has changed meanwhile. Try again.");
    return opened;
}

static status copy_piece(s3_transfer *t, error *err) {
    s3_source *source = &t->sources.items[t->source_at];
    if (!t->reader)
        TRY(open_source(t, source, err));
    t->reader->wanted_end = source->range.offset + source->range.size_bytes;
    size_t count = MIN(source->range.size_bytes, S3_PIECE_BYTES);
    t->piece.len = 0;
    TRY(source_read(&t->reader->source, source->range.offset, count, &t->piece, err));
    source->range.offset += count;
    source->range.size_bytes -= count;
    if (source->range.size_bytes == 0) {
        object_reader_close(&t->reader);
        t->source_at++;
    }
    return write_piece(t, buffer_view(&t->piece), err);
}

static bool is_copied(const s3_transfer *t) {
    return t->source_at == t->sources.len;
}

// Copies about so many bytes more, and commits after the last.
static status copy_step(s3_transfer *t, uint64_t step_bytes, error *err) {
    uint64_t stop_at = t->written_bytes + step_bytes;
    while (!is_copied(t) && t->written_bytes <= stop_at)
        TRY(copy_piece(t, err));
    return is_copied(t) ? commit(t, NULL, err) : OK;
}

static http_progress next_of_slow_copy(void *transfer, buffer *out) {
    s3_transfer *t = transfer;
    buffer_append_text(out, t->written_bytes ? " " : XML_DECLARATION);
    error err;
    status result = copy_step(t, COPY_STEP_BYTES, &err);
    if (succeeded(result) && !is_copied(t))
        return PRODUCED_MORE;
    release(t);
    s3_write_result(t->call, result, &err, out);
    return PRODUCED_END;
}

status s3_transfer_copy(s3_transfer *t, error *err) {
    api_call *call = t->call;
    uint64_t total_bytes = 0;
    VEC_EACH (source, &t->sources)
        total_bytes += source->range.size_bytes;
    TRY(s3_reserve(call, MIN(total_bytes, S3_PIECE_BYTES), &t->memory, err));
    status result = open_writer(t, err);
    if (succeeded(result) && total_bytes > COPY_AT_ONCE_BYTES) {
        api_detach(call);
        http_add_header(call->http, "content-type", "application/xml");
        http_respond_stream(call->http, 200, HTTP_LENGTH_UNKNOWN,
                            (http_producer){next_of_slow_copy, release, t});
        return OK;
    }
    if (succeeded(result))
        result = copy_step(t, total_bytes, err);
    release(t);
    return result;
}
