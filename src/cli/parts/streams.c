#include "api/kinesis/kinesis.h"
#include "cli/data_directory.h"
#include "cli/part.h"
#include "store/log/local.h"
#include "store/log/shared.h"

// Of --memory, for each of the shared log's uses.
enum { LOG_MEMORY_PART = 16, LONGEST_WINDOW_MS = 5000 };

static status open_local_logs(server *s, error *err) {
    local_log_options options = {
        .directory = data_directory_logs(s->data_directory, &s->invocation->mem),
        .segment_bytes = LOCAL_LOG_SEGMENT_BYTES,
        .reserve_bytes = DISK_RESERVE_BYTES,
    };
    if (flag_text(s->invocation, "put-window"))
        return fail(err, ST_INVALID, "--put-window is only for a cluster, with --meta");
    return local_logs_open(s->services.rt, &options, &s->services.logs, err);
}

static status open_shared_logs(server *s, error *err) {
    services *parts = &s->services;
    shared_log_options options = {
        .rt = parts->rt,
        .meta = parts->meta,
        .backing = parts->backing,
        .peers = parts->peers,
        .window_ms = SHARED_LOG_WINDOW_MS,
    };
    TRY(flag_size(s->invocation, "memory", &options.memory_bytes, err));
    options.memory_bytes /= LOG_MEMORY_PART;
    TRY(flag_int(s->invocation, "put-window", 0, LONGEST_WINDOW_MS, &options.window_ms, err));
    return shared_logs_open(&options, &parts->logs, err);
}

static status open_streams(server *s, error *err) {
    services *parts = &s->services;
    TRY(peers_are_possible(parts->peers) ? open_shared_logs(s, err) : open_local_logs(s, err));
    stream_dependencies uses = {
        .rt = parts->rt,
        .profile = parts->profile,
        .meta = parts->meta,
        .peers = parts->peers,
        .logs = parts->logs,
        .telemetry = parts->telemetry,
    };
    return streams_open(&uses, &parts->streams, err);
}

static void close_streams(server *s) {
    streams_close(&s->services.streams);
    log_store_close(&s->services.logs);
}

const server_part streams_part = {
    .stage = STAGE_RESOURCES,
    .open = open_streams,
    .close = close_streams,
    .apis = APIS(&kinesis_service),
};
