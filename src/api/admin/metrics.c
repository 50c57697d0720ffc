#include "api/admin/admin.h"
#include "telemetry/telemetry.h"

static void write_free_disk(const runtime *rt, buffer *out) {
    uint64_t free_bytes;
    error err;
    // The server keeps its scratch directory inside its data directory.
    if (failed(fs_free_bytes(rt->fs, rt->scratch_directory, &free_bytes, &err))) {
        LOG_WARNING(&rt->log, "the free space on the disk is not known: %s", err.text);
        return;
    }
    buffer_format(out,
                  "# HELP calve_disk_free_bytes Free space on the data directory's disk.\n"
                  "# TYPE calve_disk_free_bytes gauge\n"
                  "calve_disk_free_bytes %ju\n",
                  (uintmax_t)free_bytes);
}

static void write_memory(runtime *rt, buffer *out) {
    buffer_format(out,
                  "# HELP calve_memory_reserved_bytes What work has reserved of --memory.\n"
                  "# TYPE calve_memory_reserved_bytes gauge\n"
                  "calve_memory_reserved_bytes{share=\"requests\"} %zu\n"
                  "calve_memory_reserved_bytes{share=\"delivery\"} %zu\n"
                  "calve_memory_reserved_bytes{share=\"maintenance\"} %zu\n",
                  budget_used(&rt->request_memory), budget_used(&rt->delivery_memory),
                  budget_used(&rt->maintenance_memory));
}

static status get_metrics(api_call *call, error *err) {
    (void)err;
    buffer text = {0};
    write_free_disk(call->services->rt, &text);
    write_memory(call->services->rt, &text);
    telemetry_write_prometheus(call->services->telemetry, &text);
    api_respond(call, "text/plain; version=0.0.4; charset=utf-8", &text);
    return OK;
}

const api_operation metrics_operations[] = {
    {"GetMetrics", "calve:GetMetrics", "GET", "/_calve/metrics", .run = get_metrics},
    {0},
};
