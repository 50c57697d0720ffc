/* sandbox.h: a child process that the kernel confines.
 *
 * Promise   The child has no environment, inherits none of the server's files, cannot grow a
 *           file, and dies with the thread that started it. With seccomp it cannot start a process,
 *           open any socket but a TCP client's, or touch another process. With Landlock it reads
 *           only its own folder and the system's libraries, and from Linux 6.7 connects only to
 *           one port.
 * Threads   One at a time per child.
 */
#pragma once
#include "base/status.h"

#include <sys/types.h>

typedef struct {
    const char *const *arguments; // The program's path comes first. Ends with null.
    const char *directory;        // What it may read.
    uint16_t port;                // Where it may connect.
    size_t memory_bytes;
} sandbox_options;

// The pipes do not block. One that has been closed is -1.
typedef struct {
    pid_t pid; // 0 once it has ended.
    int input;
    int output;
    int errors;
} sandbox;

MUST_USE status sandbox_start(const sandbox_options *options, sandbox *out, error *err);
void sandbox_close_pipe(int *end);
int sandbox_wait(sandbox *child);  // Its status, as from waitpid.
void sandbox_kill(sandbox *child); // Accepts a zeroed one.

// What this kernel cannot enforce, in words for the log; null if nothing.
const char *sandbox_shortfall(void);
