/* progress.h: shows a run on standard error: a line for each stream that is redrawn on a terminal,
 * and elsewhere a plain line now and then. */
#pragma once

#include "engine/watch.h"

/* Zero shows nothing. */
typedef struct {
    cv_watcher watcher;
    const cv_plan *plan;
    cv_log *log;
    void (*write)(void *host, cv_log_level level, const char *message); /* the log's own */
    void *host;
    struct cv_pace *paces; /* for each stream */
    cv_nanos next_frame;
    cv_buf frame;
    bool is_shown;
} cv_progress_display;

/* Borrows plan, and stands between log and its host until the drop. With may_redraw false, the
 * lines are plain on a terminal too. Returns the watcher to give the run. */
cv_watcher *cv_progress_start(cv_progress_display *display, const cv_plan *plan, cv_log *log,
                              bool may_redraw);
/* Leaves the terminal as it was. It can be called again. */
void cv_progress_display_drop(cv_progress_display *display);
