/* pool.h: worker threads with one queue, and a thread that repeats one job.
 *
 * Threads   Any thread may submit or wake. Closing must not race with either, except from tasks.
 */
#pragma once
#include "base/status.h"

typedef struct pool pool;

// The caller's memory, usually a member of the thing worked on, so submitting never allocates.
// It may be submitted again, or freed, from the moment that `run` is entered.
typedef struct task {
    void (*run)(void *argument);
    void *argument;
    struct task *next; // The pool's.
} task;

pool *pool_open(const char *name, size_t max_threads); // Threads start as work needs them.
void pool_submit(pool *p, task *t);
void pool_close(pool **p); // Runs all that is queued, then joins the threads.

typedef struct ticker ticker;

// Calls `tick` on a thread of its own: at once, and then after as many milliseconds as it returns.
ticker *ticker_open(const char *name, int64_t (*tick)(void *argument), void *argument);
void ticker_wake(ticker *t);   // Cuts the current wait short, or the next one during a tick.
void ticker_close(ticker **t); // Waits for a tick in progress.
