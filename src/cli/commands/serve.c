#include "api/core/dispatcher.h"
#include "base/bytes.h"
#include "base/cpu.h"
#include "base/memory.h"
#include "cli/assembly.h"
#include "cli/data_directory.h"
#include "cli/store_flags.h"
#include "net/listener.h"
#include "net/tls.h"
#include "store/meta/peers.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>

#define LEAST_MEMORY_BYTES (64 * MIB)

static const flag serve_flags[] = {
    {"put-window", "MS",
     "In a cluster, how long a node gathers puts into one object; by default 50"},
    {"listen", "HOST:PORT", "Where to listen; port 0 picks a free one", "127.0.0.1:4566"},
    {"tls-cert", "FILE", "Serve TLS with this PEM certificate and its chain; SIGHUP reloads it"},
    {"tls-key", "FILE", "The certificate's PEM key"},
    {"advertise", "URL", "The address that clients are told, if not the one that they used"},
    {"account", "ID", "The twelve digits of the account", "123456789012"},
    {"memory", "SIZE", "The most memory to use", "256MiB"},
    {"no-auth", NULL, "Accept any keys and any role"},
    {"insecure", NULL, "Allow listening beyond loopback without TLS, or with --no-auth"},
    {"strict-aws", NULL, "Refuse all that AWS refuses, as a test double"},
    {"quota", "NAME=N", "Change a quota; repeat it, or join several with commas"},
    {"duckdb", "DIR", "Where calve-install-sql put DuckDB, if not in its usual place"},
    {"query-memory", "SIZE", "The memory for each SQL query, beyond --memory", "1GiB"},
    {"query-timeout", "SECONDS", "How long a query may take, with its wait", "1800"},
    {"query-concurrency", "N", "How many queries run at once", "4"},
    {"drain-seconds", "SECONDS", "After SIGTERM, go on serving this long while health fails", "0"},
    {"prices", "FILE",
     "A price file for `calve cost` and the console, in place of the built-in one"},
    {"log-level", "LEVEL", "debug, info, warning, error or silent", "info"},
    {"clock-file", "FILE", "For tests: add the milliseconds in FILE (an int64) to the clock"},
    {0},
};

static status configure_runtime(invocation *in, error *err) {
    size_t memory_bytes = 0;
    TRY(flag_size(in, "memory", &memory_bytes, err));
    if (memory_bytes < LEAST_MEMORY_BYTES)
        return fail(err, ST_INVALID, "--memory must be at least %zuMiB", LEAST_MEMORY_BYTES / MIB);
    runtime_init(in->rt, memory_bytes);
    in->rt->scratch_directory = data_directory_scratch(flag_text(in, "data"), &in->mem);
    if (!log_level_from_name(flag_text(in, "log-level"), &in->rt->log.threshold))
        return fail(err, ST_INVALID, "--log-level must be debug, info, warning, error or silent");
    const char *clock_file = flag_text(in, "clock-file");
    return clock_file ? clock_follow_file(&in->rt->clock, clock_file, err) : OK;
}

static status read_profile(invocation *in, profile *out, error *err) {
    const char *account = flag_text(in, "account");
    if (strlen(account) != 12 || strspn(account, "0123456789") != 12)
        return fail(err, ST_INVALID, "--account must be twelve digits, not '%s'", account);
    *out = profile_default(account, flag_is_set(in, "strict-aws"));
    text_vec quotas = flag_list(in, "quota");
    VEC_EACH (list, &quotas) {
        for (slice rest = slice_text(*list); rest.len;)
            TRY_IN(profile_set_quota(out, arena_text(&in->mem, slice_cut(&rest, ',')), err), err,
                   "--quota");
    }
    return OK;
}

static status read_advertised_url(invocation *in, const char **out, error *err) {
    const char *url = flag_text(in, "advertise");
    if (!url)
        return OK;
    if (!text_starts_with(url, "http://") && !text_starts_with(url, "https://"))
        return fail(err, ST_INVALID, "--advertise must start with http:// or https://");
    *out = arena_text(&in->mem, slice_of(url, strlen(url) - text_ends_with(url, "/")));
    return OK;
}

static status read_tls_identity(const invocation *in, tls_identity **out, error *err) {
    const char *certificate = flag_text(in, "tls-cert");
    const char *key = flag_text(in, "tls-key");
    if (!certificate != !key)
        return fail(err, ST_INVALID, "give both --tls-cert and --tls-key, or neither");
    return key ? tls_identity_open(certificate, key, out, err) : OK;
}

static status check_exposure(const invocation *in, bool has_tls, error *err) {
    const char *address = flag_text(in, "listen");
    bool no_auth = flag_is_set(in, "no-auth");
    bool is_insecure = flag_is_set(in, "insecure");
    bool is_local;
    TRY(listener_would_be_local(address, &is_local, err));
    const char *danger = NULL;
    if (no_auth && (!is_local || is_insecure))
        danger = "with --no-auth, whoever reaches it can read, change and delete everything";
    else if (!is_local && !has_tls)
        danger = "without TLS, whoever is on the network can read its data and its tokens";
    if (!danger)
        return OK;
    if (!is_insecure)
        return fail(err, ST_INVALID, "refusing to listen on %s: %s. %s, or give --insecure",
                    address, danger,
                    no_auth ? "Listen on loopback" : "Give --tls-cert and --tls-key");
    LOG_WARNING(&in->rt->log, "--insecure: listening on %s; %s", address, danger);
    return OK;
}

static void prepare_process(void) {
    fs_prepare_process();
    signal(SIGPIPE, SIG_IGN);
#ifdef M_ARENA_MAX
    // The allocator keeps freed memory in each of its arenas, beyond any budget. With few arenas,
    // what one thread frees another reuses; and large blocks go straight back to the system.
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);
    mallopt(M_TRIM_THRESHOLD, 8 * MIB);
#endif
}

// Blocked from the start, so that one sent while the server opens waits its turn.
static sigset_t block_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

static void reload_certificate(tls_identity *tls, const logger *log) {
    error err;
    if (succeeded(tls_identity_reload(tls, &err)))
        LOG_INFO(log, "reloaded the TLS certificate");
    else
        LOG_ERROR(log, "keeping the old TLS certificate: %s", err.text);
}

static void wait_for_stop(const sigset_t *signals, tls_identity *tls, const logger *log) {
    int received;
    while (sigwait(signals, &received) == 0 && received == SIGHUP) {
        if (tls)
            reload_certificate(tls, log);
    }
    // A second request to stop ends the process at once, which is as safe as a crash.
    sigset_t impatient = *signals;
    sigdelset(&impatient, SIGHUP);
    pthread_sigmask(SIG_UNBLOCK, &impatient, NULL);
}

// Gives a load balancer the time to notice, and the other nodes the time to take over.
static void step_aside(services *parts, int64_t seconds) {
    *parts->is_draining = true;
    peers_drain(parts->peers);
    sleep_ms(seconds * SECOND_MS);
}

static status announce(server *s, const http_server *listener, error *err) {
    runtime *rt = s->services.rt;
    const char *url = http_server_url(listener);
    // A server on a full disk must still start: it alone can make room.
    status noted = data_directory_set_endpoint(rt->fs, s->data_directory, url, err);
    if (noted.code == ST_NO_SPACE)
        LOG_WARNING(&rt->log, "commands may need --endpoint to find this server: %s", err->text);
    else
        TRY(noted);
    LOG_INFO(&rt->log, "calve %s, data in %s, vector path %s", CALVE_VERSION, s->data_directory,
             simd_level_name(simd_level_in_use()));
    LOG_INFO(&rt->log, "the console is at %s/_calve/", url);
    printf("Listening on %s\n", url);
    fflush(stdout);
    return OK;
}

static status serve_until_stopped(assembly *a, tls_identity *tls, const sigset_t *signals,
                                  error *err) {
    server *s = &a->server;
    int64_t drain_seconds = 0;
    TRY(flag_int(s->invocation, "drain-seconds", 0, 3600, &drain_seconds, err));
    api_vec apis = assembly_apis(&s->invocation->mem);
    SCOPED(dispatcher_close) dispatcher *d = dispatcher_open(&s->services, apis.items, apis.len);
    http_server_options options = {
        .listen = flag_text(s->invocation, "listen"),
        .worker_count = MAX(8, 2 * processor_count()), // Handlers also wait for the disk.
        .handler = dispatcher_handler(d),
        .tls = tls,
    };
    SCOPED(http_server_close) http_server *listener = NULL;
    TRY(http_server_open(s->services.rt, &options, &listener, err));

    status announced = announce(s, listener, err);
    if (succeeded(announced))
        wait_for_stop(signals, tls, &s->services.rt->log);
    LOG_INFO(&s->services.rt->log, "stopping");
    step_aside(&s->services, drain_seconds);
    assembly_drain(a);
    return announced;
}

static status run_serve(invocation *in, error *err) {
    profile account;
    _Atomic bool is_draining = false;
    services parts = {
        .rt = in->rt,
        .profile = &account,
        .is_insecure = flag_is_set(in, "insecure"),
        .is_draining = &is_draining,
    };
    TRY(configure_runtime(in, err));
    TRY(read_profile(in, &account, err));
    TRY(read_advertised_url(in, &parts.advertised_url, err));
    SCOPED(tls_identity_close) tls_identity *tls = NULL;
    TRY(read_tls_identity(in, &tls, err));
    TRY(check_exposure(in, tls != NULL, err));
    prepare_process();
    sigset_t signals = block_signals();

    const char *directory = flag_text(in, "data");
    SCOPED(file_close) file *lock = NULL;
    TRY(data_directory_open(in->rt->fs, directory, &lock, err));
    SCOPED(assembly_close) assembly a = {.server = {parts, directory, in}};
    TRY(assembly_open(&a, err));
    return serve_until_stopped(&a, tls, &signals, err);
}

const command serve_command = {
    .name = "serve",
    .summary = "Run the server",
    .flags = FLAG_TABLES(data_directory_flags, meta_flags, store_flags, serve_flags),
    .examples = "calve serve\n"
                "calve serve --data /var/lib/calve --memory 1GiB\n"
                "calve serve --strict-aws --no-auth",
    .run = run_serve,
};
