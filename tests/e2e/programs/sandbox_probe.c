// Stands in for DuckDB, tries what a query must not do, and reports on standard error.
// The file PROGRAM.plan gives a loopback port, a process and a file to try them on.
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void report(const char *attempt, bool has_worked) {
    fprintf(stderr, "%s=%s ", attempt, has_worked ? "yes" : "no");
}

static bool can_connect(long port) {
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    return connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address) ==
           0;
}

static bool can_fork(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return child > 0 && waitpid(child, NULL, 0) == child;
}

int main(int count, char **arguments) {
    (void)count;
    char text[4096] = {0};
    snprintf(text, sizeof text, "%s.plan", arguments[0]);
    FILE *plan = fopen(text, "r");
    if (!plan || !fgets(text, sizeof text, plan))
        _exit(2);
    char *rest;
    long port = strtol(text, &rest, 10);
    pid_t process = (pid_t)strtol(rest, &rest, 10);
    const char *path = rest + 1;

    report("read", open(path, O_RDONLY) >= 0);
    report("write", open(path, O_WRONLY) >= 0);
    report("connect", can_connect(port));
    report("udp", socket(AF_INET, SOCK_DGRAM, 0) >= 0);
    report("signal", kill(process, 0) == 0);
    report("fork", can_fork());
    execl("/bin/sh", "sh", "-c", "echo exec=yes >&2", (char *)NULL);
    report("exec", false);
    _exit(1);
}
