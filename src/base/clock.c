#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)
#define MILLISECOND_NS INT64_C(1000000)

static int64_t read_ns(clockid_t which) {
    struct timespec now;
    clock_gettime(which, &now);
    return (now.tv_sec * SECOND_NS) + now.tv_nsec;
}

int64_t system_time_ms(void) {
    return read_ns(CLOCK_REALTIME) / MILLISECOND_NS;
}

int64_t monotonic_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

int64_t monotonic_ms(void) {
    return monotonic_ns() / MILLISECOND_NS;
}

int64_t clock_now_ms(const clock_source *clock) {
    return system_time_ms() + (clock->offset_ms ? *clock->offset_ms : 0);
}

status clock_follow_file(clock_source *clock, const char *path, error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, errno, "cannot open the clock file %s", path);
    bool is_whole = lseek(fd, 0, SEEK_END) >= (off_t)sizeof(int64_t);
    void *mapped =
        is_whole ? mmap(NULL, sizeof(int64_t), PROT_READ, MAP_SHARED, fd, 0) : MAP_FAILED;
    close(fd);
    if (mapped == MAP_FAILED)
        return fail(err, ST_INVALID, "the clock file %s must be a plain file of 8 bytes", path);
    clock->offset_ms = mapped;
    return OK;
}

void sleep_ms(int64_t duration_ms) {
    struct timespec left = {duration_ms / SECOND_MS, (duration_ms % SECOND_MS) * MILLISECOND_NS};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}
