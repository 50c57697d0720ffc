/* sync.h: locks, conditions and threads. Their failures are bugs, so they report none. */
#pragma once
#include "base/status.h"

#include <pthread.h>

// A zeroed mutex or condition is ready, and neither needs to be destroyed.
typedef struct {
    pthread_mutex_t inner;
} mutex;

typedef struct {
    pthread_cond_t inner;
} condition;

typedef struct {
    pthread_t inner;
    bool started;
} thread;

// Holds the mutex until the end of the enclosing block.
#define LOCK_SCOPE(m) LOCK_SCOPE_AT(m, __LINE__)
#define LOCK_SCOPE_AT(m, line) LOCK_SCOPE_NAMED(m, line)
#define LOCK_SCOPE_NAMED(m, line)                                                                  \
    __attribute__((unused)) SCOPED(mutex_unlock_scoped) mutex *held_##line = mutex_lock(m)

mutex *mutex_lock(mutex *m);
void mutex_unlock(mutex *m);
void mutex_unlock_scoped(mutex **m);

void condition_wait(condition *c, mutex *m);
// The deadline is in monotonic_ms. False once it has passed.
bool condition_wait_until(condition *c, mutex *m, int64_t deadline_ms);
void condition_signal(condition *c);
void condition_broadcast(condition *c);

// The thread starts with every signal blocked. `name` shows in top and gdb, cut to 15 bytes.
void thread_start(thread *t, const char *name, void (*run)(void *), void *argument);
void thread_join(thread *t); // Does nothing if the thread was never started.
size_t processor_count(void);
