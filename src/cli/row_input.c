#include "cli/row_input.h"

#include "base/bytes.h"
#include "base/compress.h"
#include "base/memory.h"
#include "cli/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

// Packed bytes go in by the spoonful, since zstd can swell them 30,000 times.
#define UNPACK_STEP_BYTES KIB

enum { MAGIC_BYTES = 4 };

struct row_input {
    const runtime *rt;
    const char *name;
    int fd;
    off_t start;         // Where a file that can seek began; negative for a pipe.
    file_appender spool; // What a pipe has given, if it is to be read again.
    bool is_replaying;
    uint64_t replayed_bytes;
    progress *bar;

    json_chunker *chunker;
    bool has_started;
    bool has_ended;
    unpacker *unpacker;
    buffer packed;
    size_t unpacked_up_to; // In `packed`.
};

status row_input_paths(invocation *in, text_vec *out, error *err) {
    *out = (text_vec){0};
    for (size_t i = 1; i < in->operands.len; i++) {
        const char *path = in->operands.items[i];
        file_info info = {0};
        if (!text_equal(path, "-"))
            TRY(fs_inspect(in->rt->fs, path, &info, err));
        if (info.is_directory)
            return fail(err, ST_INVALID, "%s is a folder; name the files in it", path);
        VEC_PUSH_IN(&in->mem, out, path);
    }
    const char *standard_input = "-";
    if (out->len == 0)
        VEC_PUSH_IN(&in->mem, out, standard_input);
    return OK;
}

static void show_progress(row_input *in) {
    struct stat facts;
    bool has_size = in->start >= 0 && fstat(in->fd, &facts) == 0 && facts.st_size > in->start;
    uint64_t total = has_size ? (uint64_t)(facts.st_size - in->start) : in->spool.offset;
    progress_end(&in->bar);
    if (!isatty(in->fd)) // It would wipe what is being typed.
        in->bar = progress_start(basename(in->name), PROGRESS_BYTES, total);
}

status row_input_open(const runtime *rt, const char *path, bool will_rewind, row_input **out,
                      error *err) {
    bool is_standard = text_equal(path, "-");
    int fd = is_standard ? STDIN_FILENO : rt->fs->open(rt->fs, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, -fd, "cannot open %s", path);
    SCOPED(row_input_close) row_input *in = NEW(row_input);
    *in = (row_input){rt, is_standard ? "standard input" : path, fd, lseek(fd, 0, SEEK_CUR)};
    in->chunker = json_chunker_open();
    if (will_rewind && in->start < 0)
        TRY(runtime_scratch_file(rt, &in->spool.to, err));
    show_progress(in);
    *out = in;
    in = NULL;
    return OK;
}

// Appends whatever comes next, which is nothing only at the end. The filesystem's own reads take an
// offset, which a pipe does not have.
static status read_some(row_input *in, buffer *out, size_t *count, error *err) {
    if (in->is_replaying) {
        *count = MIN(ROW_READ_BYTES, in->spool.offset - in->replayed_bytes);
        in->replayed_bytes += *count;
        row_input_count_read(in, *count);
        return file_read(in->spool.to, in->replayed_bytes - *count, *count, out, err);
    }
    uint8_t *into = buffer_reserve(out, ROW_READ_BYTES);
    ssize_t result;
    do
        result = read(in->fd, into, ROW_READ_BYTES);
    while (result < 0 && errno == EINTR);
    if (result < 0)
        return fail_errno(err, errno, "cannot read %s", in->name);
    *count = (size_t)result;
    out->len += *count;
    row_input_count_read(in, *count);
    byte_sink spool = sink_to_file(&in->spool);
    return in->spool.to ? sink_write(&spool, slice_of(into, *count), err) : OK;
}

static status take_unpacked(void *context, slice bytes, error *err) {
    (void)err;
    row_input *in = context;
    buffer_append(json_chunker_input(in->chunker), bytes);
    return OK;
}

static status start_reading(row_input *in, error *err) {
    in->has_started = true;
    size_t count = 1;
    // No magic number starts as JSON does, so a short first row need not wait for more.
    while (count > 0 && in->packed.len < MAGIC_BYTES &&
           !(in->packed.len && in->packed.ptr[0] == '{'))
        TRY(read_some(in, &in->packed, &count, err));
    codec format = codec_sniff(buffer_view(&in->packed));
    if (format != CODEC_NONE) {
        in->unpacker = unpacker_open(format, (byte_sink){take_unpacked, in});
        return OK;
    }
    in->has_ended = count == 0;
    return take_unpacked(in, buffer_view(&in->packed), err);
}

static status unpack_some(row_input *in, error *err) {
    if (in->unpacked_up_to == in->packed.len) {
        in->packed.len = 0;
        in->unpacked_up_to = 0;
        size_t count;
        TRY(read_some(in, &in->packed, &count, err));
        in->has_ended = count == 0;
    }
    if (in->has_ended)
        TRY_IN(unpacker_finish(in->unpacker, err), err, "%s", in->name);
    size_t enough = json_chunker_input(in->chunker)->len + ROW_READ_BYTES;
    while (in->unpacked_up_to < in->packed.len && json_chunker_input(in->chunker)->len < enough) {
        slice rest = slice_drop(buffer_view(&in->packed), in->unpacked_up_to);
        slice step = slice_take(rest, UNPACK_STEP_BYTES);
        TRY_IN(unpacker_write(in->unpacker, step, err), err, "%s", in->name);
        in->unpacked_up_to += step.len;
    }
    return OK;
}

static status feed_chunker(row_input *in, error *err) {
    if (!in->has_started)
        return start_reading(in, err);
    if (in->unpacker)
        return unpack_some(in, err);
    size_t count;
    TRY(read_some(in, json_chunker_input(in->chunker), &count, err));
    in->has_ended = count == 0;
    return OK;
}

static bool has_more_before(const row_input *in, int64_t deadline_ms) {
    if (deadline_ms == INT64_MAX || in->is_replaying ||
        (in->unpacker && in->unpacked_up_to < in->packed.len))
        return true;
    struct pollfd waiting = {.fd = in->fd, .events = POLLIN};
    int64_t left_ms = deadline_ms - monotonic_ms();
    return left_ms > 0 && TEMP_FAILURE_RETRY(poll(&waiting, 1, (int)MIN(left_ms, INT_MAX))) != 0;
}

status row_input_next_before(row_input *in, int64_t deadline_ms, json_chunk *chunk, bool *found,
                             error *err) {
    while (!(*found = json_chunker_next(in->chunker, in->has_ended, chunk)) && !in->has_ended &&
           has_more_before(in, deadline_ms))
        TRY(feed_chunker(in, err));
    return OK;
}

status row_input_next(row_input *in, json_chunk *chunk, bool *found, error *err) {
    return row_input_next_before(in, INT64_MAX, chunk, found, err);
}

bool row_input_has_ended(const row_input *in) {
    return in->has_ended;
}

status row_input_rewind(row_input *in, error *err) {
    if (!in->spool.to && lseek(in->fd, in->start, SEEK_SET) < 0)
        return fail_errno(err, errno, "cannot read %s again", in->name);
    in->is_replaying = in->spool.to != NULL;
    in->replayed_bytes = 0;
    json_chunker_close(&in->chunker);
    in->chunker = json_chunker_open();
    unpacker_close(&in->unpacker);
    in->has_started = false;
    in->has_ended = false;
    in->packed.len = 0;
    in->unpacked_up_to = 0;
    show_progress(in);
    return OK;
}

void row_input_count_read(row_input *in, uint64_t bytes) {
    progress_add(in->bar, bytes);
}

const char *row_input_path(const row_input *in) {
    return in->fd != STDIN_FILENO && in->start >= 0 ? in->name : NULL;
}

const char *row_input_name(const row_input *in) {
    return in->name;
}

void row_input_close(row_input **in) {
    row_input *closing = *in;
    if (!closing)
        return;
    if (closing->fd != STDIN_FILENO)
        closing->rt->fs->close(closing->rt->fs, closing->fd);
    progress_end(&closing->bar);
    file_close(&closing->spool.to);
    unpacker_close(&closing->unpacker);
    json_chunker_close(&closing->chunker);
    buffer_release(&closing->packed);
    memory_free(closing);
    *in = NULL;
}
