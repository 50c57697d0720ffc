/* listener.h: a listening TCP socket that does not block. */
#pragma once
#include "base/status.h"

typedef struct {
    int fd;           // The caller's to close.
    char address[80]; // As bound: "127.0.0.1:4566", "[::1]:4566".
} listener;

// `address` is HOST:PORT, with an IPv6 host in brackets. Port 0 picks a free one.
MUST_USE status listener_open(const char *address, listener *out, error *err);
// Whether only this machine could reach a listener there. It opens nothing.
MUST_USE status listener_would_be_local(const char *address, bool *out, error *err);
