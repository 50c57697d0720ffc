#include "base/pool.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/sync.h"

struct pool {
    char *name;
    thread *threads;
    size_t max_threads;

    mutex lock;
    condition has_work;
    task *first;
    task *last;
    size_t queued_count;
    size_t thread_count;
    size_t busy_count;
    bool is_closing;
};

pool *pool_open(const char *name, size_t max_threads) {
    INVARIANT(max_threads > 0);
    pool *p = NEW(pool);
    p->name = memory_copy_text(name);
    p->threads = NEW_ARRAY(thread, max_threads);
    p->max_threads = max_threads;
    return p;
}

static void run_first_task(pool *p) {
    task next = *p->first;
    p->first = next.next;
    p->queued_count--;
    p->busy_count++;
    mutex_unlock(&p->lock);
    next.run(next.argument);
    mutex_lock(&p->lock);
    p->busy_count--;
}

static void work(void *argument) {
    pool *p = argument;
    LOCK_SCOPE(&p->lock);
    // A running task may queue another and wait for it, so nobody leaves until all are idle.
    while (p->first || p->busy_count || !p->is_closing) {
        if (p->first)
            run_first_task(p);
        else
            condition_wait(&p->has_work, &p->lock);
    }
    condition_broadcast(&p->has_work);
}

void pool_submit(pool *p, task *t) {
    LOCK_SCOPE(&p->lock);
    t->next = NULL;
    if (p->first)
        p->last->next = t;
    else
        p->first = t;
    p->last = t;
    p->queued_count++;
    if (p->queued_count + p->busy_count > p->thread_count && p->thread_count < p->max_threads)
        thread_start(&p->threads[p->thread_count++], p->name, work, p);
    condition_signal(&p->has_work);
}

void pool_close(pool **p) {
    pool *closing = *p;
    if (!closing)
        return;
    mutex_lock(&closing->lock);
    closing->is_closing = true;
    condition_broadcast(&closing->has_work);
    for (size_t i = 0; i < closing->thread_count; i++) {
        mutex_unlock(&closing->lock);
        thread_join(&closing->threads[i]);
        mutex_lock(&closing->lock);
    }
    mutex_unlock(&closing->lock);
    memory_free(closing->threads);
    memory_free(closing->name);
    memory_release(p);
}

struct ticker {
    int64_t (*tick)(void *argument);
    void *argument;
    thread runner;

    mutex lock;
    condition changed;
    bool is_woken;
    bool is_closing;
};

// Returns whether to tick again.
static bool wait_for_tick(ticker *t, int64_t wait_ms) {
    int64_t now_ms = monotonic_ms();
    int64_t deadline_ms = now_ms + (wait_ms < DAY_MS ? wait_ms : DAY_MS);
    LOCK_SCOPE(&t->lock);
    while (!t->is_woken && !t->is_closing &&
           condition_wait_until(&t->changed, &t->lock, deadline_ms))
        continue;
    t->is_woken = false;
    return !t->is_closing;
}

static void keep_ticking(void *argument) {
    ticker *t = argument;
    while (wait_for_tick(t, t->tick(t->argument)))
        continue;
}

ticker *ticker_open(const char *name, int64_t (*tick)(void *argument), void *argument) {
    ticker *t = NEW(ticker);
    t->tick = tick;
    t->argument = argument;
    thread_start(&t->runner, name, keep_ticking, t);
    return t;
}

static void raise_flag(ticker *t, bool *flag) {
    LOCK_SCOPE(&t->lock);
    *flag = true;
    condition_signal(&t->changed);
}

void ticker_wake(ticker *t) {
    raise_flag(t, &t->is_woken);
}

void ticker_close(ticker **t) {
    if (!*t)
        return;
    raise_flag(*t, &(*t)->is_closing);
    thread_join(&(*t)->runner);
    memory_release(t);
}
