/* cursor.h: one pass of an incremental stream, for one input. No I/O.
 *
 * What is saved between passes is the highest value seen, and hashes of the items at it or within
 * its lookback, so that these are known when they come again. An item that failed is "owed": the
 * next pass starts from it, and of what lies between lets through only the owed values. */
#pragma once

#include "plan/plan.h"

typedef struct cv_cursor cv_cursor;

/* saved is what the last pass left, and progress how far this one had come; both may be NULL.
 * With keep_all, it forgets no hash, so that the pass can be cut short. */
cv_cursor *cv_cursor_begin(const cv_incremental *config, yyjson_val *saved, yyjson_val *progress,
                           cv_nanos wall_now, bool keep_all);
void cv_cursor_free(cv_cursor *cursor); /* accepts NULL */

/* Sets the filter's parameter, which is the same for the whole pass. */
bool cv_cursor_filter(const cv_cursor *cursor, cv_request *request, cv_err *err);

typedef enum {
    CV_ITEM_NEW,
    CV_ITEM_SEEN,      /* an earlier pass had it, unchanged */
    CV_ITEM_PASSED_BY, /* it lies before all that this pass asks for */
    CV_ITEM_UNRANKED,  /* its field is missing, or no number or time; err says which */
} cv_admission;

cv_admission cv_cursor_admit(cv_cursor *cursor, yyjson_val *item, cv_err *err);
/* Says what became of the last CV_ITEM_NEW. Without this, it counts as never having come. */
void cv_cursor_settle(cv_cursor *cursor, bool owed);
/* For a CV_ITEM_UNRANKED that state may not pass: the cursor stays, and keeps this pass's hashes.
 */
void cv_cursor_hold(cv_cursor *cursor);

/* Each appends JSON: for `progress`, and for `saved`. The second appends nothing where there is
 * nothing to keep. Only a complete pass moves the cursor. */
void cv_cursor_save_progress(cv_cursor *cursor, cv_buf *out);
void cv_cursor_finish(cv_cursor *cursor, bool complete, cv_buf *out);
