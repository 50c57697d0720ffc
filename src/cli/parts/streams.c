#include "api/kinesis/kinesis.h"
#include "cli/data_directory.h"
#include "cli/part.h"
#include "store/log/local.h"

static status open_streams(server *s, error *err) {
    services *parts = &s->services;
    local_log_options options = {
        .directory = data_directory_logs(s->data_directory, &s->invocation->mem),
        .segment_bytes = LOCAL_LOG_SEGMENT_BYTES,
        .reserve_bytes = DISK_RESERVE_BYTES,
    };
    TRY(local_logs_open(parts->rt, &options, &parts->logs, err));
    stream_dependencies uses = {
        .rt = parts->rt,
        .profile = parts->profile,
        .meta = parts->meta,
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
