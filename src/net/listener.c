#include "net/listener.h"

#include "base/arena.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

static status resolve(const char *address, struct addrinfo **out, error *err) {
    const char *colon = strrchr(address, ':');
    uint64_t port;
    if (!colon || colon == address || !slice_to_u64(slice_text(colon + 1), &port) || port > 65535)
        return fail(err, ST_INVALID,
                    "cannot listen on '%s': give HOST:PORT, such as 127.0.0.1:4566", address);
    slice host = slice_of(address, (size_t)(colon - address));
    if (slice_ends_with(host, SLICE("]")) && slice_skip_prefix(&host, SLICE("[")))
        host.len--;

    SCOPED(arena_release) arena mem = {0};
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int result = getaddrinfo(arena_text(&mem, host), colon + 1, &hints, out);
    if (result != 0)
        return fail(err, ST_INVALID, "cannot listen on %s: %s", address, gai_strerror(result));
    return OK;
}

// Of a name with both kinds of address, such as localhost, IPv4 is the one that all clients try.
static const struct addrinfo *preferred(const struct addrinfo *found) {
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        if (each->ai_family == AF_INET)
            return each;
    }
    return found;
}

// Returns the socket, or minus the errno value.
static int bind_and_listen(const struct addrinfo *where) {
    int fd = socket(where->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, where->ai_addr, where->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int cause = errno;
    close(fd);
    return -cause;
}

static void describe(listener *l) {
    struct sockaddr_storage bound = {0};
    socklen_t bound_bytes = sizeof bound;
    char host[64] = "";
    char port[8] = "";
    getsockname(l->fd, (struct sockaddr *)&bound, &bound_bytes);
    getnameinfo((struct sockaddr *)&bound, bound_bytes, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(l->address, sizeof l->address, bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host,
             port);
}

status listener_open(const char *address, listener *out, error *err) {
    struct addrinfo *found;
    TRY(resolve(address, &found, err));
    int fd = bind_and_listen(preferred(found));
    freeaddrinfo(found);
    if (fd == -EADDRINUSE)
        return fail(err, ST_IN_USE,
                    "cannot listen on %s: the address is already in use; stop the other program, "
                    "or choose another with --listen",
                    address);
    if (fd < 0)
        return fail_errno(err, -fd, "cannot listen on %s", address);
    out->fd = fd;
    describe(out);
    return OK;
}

status listener_would_be_local(const char *address, bool *out, error *err) {
    struct addrinfo *found;
    TRY(resolve(address, &found, err));
    const struct addrinfo *chosen = preferred(found);
    char host[64] = "";
    getnameinfo(chosen->ai_addr, chosen->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    freeaddrinfo(found);
    *out = text_starts_with(host, "127.") || text_equal(host, "::1");
    return OK;
}
