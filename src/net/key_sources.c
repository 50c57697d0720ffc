#include "net/key_sources.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/filesystem.h"
#include "base/memory.h"
#include "net/aws_profiles.h"
#include "net/xml.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ANSWER_BYTES = 1 << 20, USUAL_PROCESS_SECONDS = 60, EXIT_POLL_MS = 5 };

static status make_keys(aws_keys found, const char *expiration, arena *mem, aws_keys *out,
                        error *err) {
    if (!found.key_id || !found.secret)
        return fail(err, ST_UNAUTHENTICATED, "the answer has no AccessKeyId and SecretAccessKey");
    if (expiration && !time_from_text(slice_text(expiration), TIME_RFC3339, &found.expires_ms))
        return fail(err, ST_UNAUTHENTICATED, "the answer's Expiration is not an RFC 3339 time");
    *out = aws_keys_copy(&found, mem);
    return OK;
}

static status keys_from_json(slice text, arena *mem, aws_keys *out, error *err) {
    json_t *answer;
    if (failed(doc_parse(text, mem, &answer, err))) // Its message may quote a secret.
        return fail(err, ST_UNAUTHENTICATED, "the answer is not JSON");
    aws_keys found = {doc_text(answer, "AccessKeyId"), doc_text(answer, "SecretAccessKey"),
                      doc_text(answer, "SessionToken") ?: doc_text(answer, "Token")};
    return make_keys(found, doc_text(answer, "Expiration"), mem, out, err);
}

static status fetch_text(key_fetch fetch, http_request *request, const char **out, error *err) {
    request->is_repeatable = true;
    request->max_answer_bytes = MAX_ANSWER_BYTES;
    SCOPED(http_response_release) http_response response = {0};
    status result = http_send(fetch.http, request, &response, err);
    if (failed(result)) // Whatever became of it, the request that needs the keys was not made.
        return result.code == ST_UNKNOWN_OUTCOME ? (status){ST_UNAVAILABLE} : result;
    TRY(http_check(&response, err));
    *out = arena_text(fetch.mem, slice_trim(buffer_view(&response.body)));
    return OK;
}

static status read_token(const char *path, arena *mem, const char **out, error *err) {
    SCOPED(buffer_release) buffer text = {0};
    TRY(fs_read_file(&system_filesystem, path, MAX_ANSWER_BYTES, &text, err));
    *out = arena_text(mem, slice_trim(buffer_view(&text)));
    return OK;
}

// STS

// With a caller's keys, or else with a web identity token.
static status assume_role(key_fetch fetch, const role_request *role, credentials *caller,
                          const char *token, aws_keys *out, error *err) {
    arena *mem = fetch.mem;
    const char *action = caller ? "AssumeRole" : "AssumeRoleWithWebIdentity";
    SCOPED(buffer_release) buffer form = {0};
    http_append_parameter(&form, "Action", action);
    http_append_parameter(&form, "Version", "2011-06-15");
    http_append_parameter(&form, "RoleArn", role->arn);
    http_append_parameter(&form, "RoleSessionName",
                          role->session_name
                              ?: arena_format(mem, "calve-%" PRId64, system_time_ms()));
    http_append_parameter(&form, "ExternalId", role->external_id);
    http_append_parameter(&form, "DurationSeconds", role->duration_seconds);
    http_append_parameter(&form, "WebIdentityToken", token);

    const char *region;
    TRY(aws_default_region(mem, &region, err));
    const char *url = fetch.ignores_endpoint_url ? aws_service_endpoint(mem, "sts", region)
                                                 : aws_endpoint(mem, "sts", region);
    http_request request = {.method = "POST",
                            .url = url,
                            .body = buffer_view(&form),
                            .signing = {caller, region, "sts"}};
    VEC_PUSH_IN(mem, &request.headers,
                (http_pair){"content-type", "application/x-www-form-urlencoded"});
    const char *answer;

    TRY(fetch_text(fetch, &request, &answer, err));
    const json_t *root = xml_read(slice_text(answer), arena_format(mem, "%sResponse", action), mem);
    const json_t *given =
        doc_get(doc_get(root, arena_format(mem, "%sResult", action)), "Credentials");
    aws_keys found = {doc_text(given, "AccessKeyId"), doc_text(given, "SecretAccessKey"),
                      doc_text(given, "SessionToken")};
    return make_keys(found, doc_text(given, "Expiration"), mem, out, err);
}

status keys_from_role(key_fetch fetch, const role_request *role, const aws_keys *caller,
                      aws_keys *out, error *err) {
    SCOPED(credentials_close) credentials *signer = credentials_fixed(caller);
    TRY_IN(assume_role(fetch, role, signer, NULL, out, err), err, "cannot assume %s", role->arn);
    return OK;
}

status keys_from_web_identity(key_fetch fetch, const role_request *role, const char *token_path,
                              aws_keys *out, error *err) {
    const char *token;
    TRY_IN(read_token(token_path, fetch.mem, &token, err), err, "the web identity token");
    TRY_IN(assume_role(fetch, role, NULL, token, out, err), err, "cannot assume %s", role->arn);
    return OK;
}

// A process

// Returns 0 or an errno value. The child must not inherit a worker's blocked signals.
static int spawn_shell(const char *command_line, int output_fd, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    // Standard input may be the records that a command is loading.
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const char *arguments[] = {"sh", "-c", command_line, NULL};
    int result = posix_spawn(child, "/bin/sh", &actions, &attributes, (char **)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

static void read_to_end(int fd, int64_t deadline_ms, buffer *out) {
    while (out->len < MAX_ANSWER_BYTES) {
        struct pollfd waiting = {.fd = fd, .events = POLLIN};
        int64_t left_ms = deadline_ms - monotonic_ms();
        if (left_ms <= 0 || TEMP_FAILURE_RETRY(poll(&waiting, 1, (int)left_ms)) <= 0)
            return;
        ssize_t count = read(fd, buffer_reserve(out, 4 * KIB), 4 * KIB);
        if (count > 0)
            out->len += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return;
    }
}

// False if the child had to be killed.
static bool await_exit(pid_t child, int64_t deadline_ms, int *outcome) {
    while (waitpid(child, outcome, WNOHANG) == 0) {
        if (monotonic_ms() >= deadline_ms) {
            kill(child, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(child, outcome, 0));
            return false;
        }
        sleep_ms(EXIT_POLL_MS);
    }
    return true;
}

static status process_patience(int64_t *seconds, error *err) {
    const char *given = aws_variable("CALVE_CREDENTIAL_PROCESS_TIMEOUT");
    *seconds = USUAL_PROCESS_SECONDS;
    if (given && (!slice_to_i64(slice_text(given), seconds) || *seconds < 1 || *seconds > 3600))
        return fail(err, ST_INVALID, "CALVE_CREDENTIAL_PROCESS_TIMEOUT must be 1 to 3600 seconds");
    return OK;
}

static status run_shell(const char *command_line, buffer *output, error *err) {
    int64_t seconds;
    TRY(process_patience(&seconds, err));
    int64_t deadline_ms = monotonic_ms() + (seconds * SECOND_MS);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, errno, "cannot make a pipe");
    pid_t child;
    int refusal = spawn_shell(command_line, ends[1], &child);
    close(ends[1]);
    read_to_end(ends[0], deadline_ms, output);
    close(ends[0]);
    if (refusal)
        return fail_errno(err, refusal, "cannot start a shell");
    int outcome = -1;
    if (!await_exit(child, deadline_ms, &outcome))
        return fail(err, ST_UNAUTHENTICATED, "it did not finish in %" PRId64 " s", seconds);
    if (!WIFEXITED(outcome))
        return fail(err, ST_UNAUTHENTICATED, "it was killed");
    if (WEXITSTATUS(outcome) != 0)
        return fail(err, ST_UNAUTHENTICATED, "it exited with code %d", WEXITSTATUS(outcome));
    return OK;
}

status keys_from_process(key_fetch fetch, const char *command_line, aws_keys *out, error *err) {
    SCOPED(buffer_release) buffer output = {0};
    TRY_IN(run_shell(command_line, &output, err), err, "credential_process");
    TRY_IN(keys_from_json(buffer_view(&output), fetch.mem, out, err), err, "credential_process");
    return OK;
}

// A container

bool container_has_keys(void) {
    return aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
           aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

status container_endpoint_check(const char *address, error *err) {
    static const char *const agents[] = {"169.254.170.2", "169.254.170.23", "[fd00:ec2::23]", NULL};
    SCOPED(arena_release) arena mem = {0};
    http_url url;
    TRY(http_url_parse(address, &mem, &url, err));
    if (url.is_tls || http_url_is_loopback(&url) || text_index(agents, url.host) >= 0)
        return OK;
    return fail(err, ST_INVALID, "%s must use https, or be a loopback, ECS or EKS address",
                address);
}

static status ask_container(key_fetch fetch, aws_keys *out, error *err) {
    const char *relative = aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    http_request request = {.method = "GET", .max_attempts = 3, .patience_ms = 2 * SECOND_MS};
    request.url = relative ? arena_format(fetch.mem, "http://169.254.170.2%s", relative)
                           : aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (!request.url)
        return fail(err, ST_UNAUTHENTICATED, "no AWS_CONTAINER_CREDENTIALS_ variable is set");
    TRY(container_endpoint_check(request.url, err));
    request.bypasses_proxy = text_starts_with(request.url, "http://");

    const char *token = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    const char *token_path = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (token_path)
        TRY(read_token(token_path, fetch.mem, &token, err));
    if (token)
        VEC_PUSH_IN(fetch.mem, &request.headers, (http_pair){"authorization", token});
    const char *answer;
    TRY(fetch_text(fetch, &request, &answer, err));
    return keys_from_json(slice_text(answer), fetch.mem, out, err);
}

status keys_from_container(key_fetch fetch, aws_keys *out, error *err) {
    TRY_IN(ask_container(fetch, out, err), err, "the container's credentials");
    return OK;
}

// An EC2 instance, by IMDSv2

static status ask_instance(key_fetch fetch, const char *method, const char *path, http_pair header,
                           const char **answer, error *err) {
    const char *base =
        aws_variable("AWS_EC2_METADATA_SERVICE_ENDPOINT") ?: "http://169.254.169.254";
    http_request request = {
        .method = method,
        .url = arena_format(fetch.mem, "%s/latest/%s", http_url_base(fetch.mem, base), path),
        .headers = {&header, 1},
        .max_attempts = 1,
        .patience_ms = SECOND_MS,
        .bypasses_proxy = true,
    };
    TRY_IN(fetch_text(fetch, &request, answer, err), err, "instance metadata");
    return OK;
}

status keys_from_instance(key_fetch fetch, aws_keys *out, error *err) {
    if (slice_equal_folded(slice_text(aws_variable("AWS_EC2_METADATA_DISABLED")), SLICE("true")))
        return fail(err, ST_UNAUTHENTICATED, "instance metadata is turned off");
    const char *roles = "meta-data/iam/security-credentials/";
    http_pair lifetime = {"x-aws-ec2-metadata-token-ttl-seconds", "21600"};
    http_pair token = {"x-aws-ec2-metadata-token"};
    const char *role;
    const char *answer;
    TRY(ask_instance(fetch, "PUT", "api/token", lifetime, &token.value, err));
    TRY(ask_instance(fetch, "GET", roles, token, &role, err));
    TRY(ask_instance(fetch, "GET", arena_format(fetch.mem, "%s%s", roles, role), token, &answer,
                     err));
    TRY_IN(keys_from_json(slice_text(answer), fetch.mem, out, err), err, "instance metadata");
    return OK;
}
