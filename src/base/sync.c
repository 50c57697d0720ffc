#include "base/sync.h"

#include "base/memory.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>

mutex *mutex_lock(mutex *m) {
    int result = pthread_mutex_lock(&m->inner);
    INVARIANT(result == 0);
    return m;
}

void mutex_unlock(mutex *m) {
    int result = pthread_mutex_unlock(&m->inner);
    INVARIANT(result == 0);
}

void mutex_unlock_scoped(mutex **m) {
    mutex_unlock(*m);
}

void condition_wait(condition *c, mutex *m) {
    pthread_cond_wait(&c->inner, &m->inner);
}

bool condition_wait_until(condition *c, mutex *m, int64_t deadline_ms) {
    if (deadline_ms <= 0)
        return false;
    struct timespec deadline = {deadline_ms / 1000, (deadline_ms % 1000) * 1000000};
    return pthread_cond_clockwait(&c->inner, &m->inner, CLOCK_MONOTONIC, &deadline) != ETIMEDOUT;
}

void condition_signal(condition *c) {
    pthread_cond_signal(&c->inner);
}

void condition_broadcast(condition *c) {
    pthread_cond_broadcast(&c->inner);
}

typedef struct {
    char name[16];
    void (*run)(void *);
    void *argument;
} thread_launch;

static void *enter_thread(void *argument) {
    thread_launch launch = *(thread_launch *)argument;
    memory_free(argument);
    pthread_setname_np(pthread_self(), launch.name);
    launch.run(launch.argument);
    return NULL;
}

// A fault must still reach its handler, such as a sanitizer's, on the thread that caused it.
static sigset_t asynchronous_signals(void) {
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGSEGV);
    sigdelset(&signals, SIGBUS);
    sigdelset(&signals, SIGFPE);
    sigdelset(&signals, SIGILL);
    return signals;
}

void thread_start(thread *t, const char *name, void (*run)(void *), void *argument) {
    thread_launch *launch = NEW(thread_launch);
    *launch = (thread_launch){.run = run, .argument = argument};
    snprintf(launch->name, sizeof launch->name, "%s", name);

    sigset_t blocked = asynchronous_signals();
    sigset_t before;
    t->started = true;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int result = pthread_create(&t->inner, NULL, enter_thread, launch);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    INVARIANT(result == 0);
}

void thread_join(thread *t) {
    if (t->started)
        pthread_join(t->inner, NULL);
    t->started = false;
}

size_t processor_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}
