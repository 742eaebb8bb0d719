/* watch.h: how far each stream has come, told to the host while a run goes on. */
#pragma once

#include "engine/run.h"
#include "http/advice.h"

typedef struct {
    const cv_books *books;
    uint64_t done, goal; /* items, or for a child stream inputs; goal is 0 while unknown */
    uint64_t retries;
    cv_hold hold;
    bool finished;
} cv_progress;

/* Both functions are called on the run's thread. */
typedef struct cv_watcher cv_watcher;
struct cv_watcher {
    /* Comes before the run waits, once cv_now() has reached due, which it should move on.
     * streams has an entry for each of the plan's, with no books where that does not run. */
    void (*look)(cv_watcher *watcher, const cv_progress *streams);
    /* Optional. Comes after each wait. No record is written between look and this. */
    void (*woke)(cv_watcher *watcher);
    cv_nanos due;
};
