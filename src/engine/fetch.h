/* fetch.h: all the pages of one task. Pages are accepted as they come (fetch.c), and give their
 * items when the fetch is its flow's oldest (fetch_items.c). */
#pragma once

#include "engine/engine.h"
#include "engine/page.h"
#include "engine/prefetch.h"

/* A page that has been accepted. */
typedef struct cv_sheet {
    STAILQ_ENTRY(cv_sheet) link;
    cv_call *call;
    const cv_rule *rule;
    cv_page *page; /* NULL for a reply with no body */
    size_t count, bytes;
    yyjson_val *const *slice; /* the items from number slice_start on */
    size_t slice_start, slice_count;
    size_t handled;
    uint64_t serial; /* among the flow's sheets, from 1 */
    uint64_t print;  /* a thorough one, once a checkpoint has needed it */
    cv_place after;
    bool is_last, is_spent;
    cv_json response;
} cv_sheet;

struct cv_fetch {
    cv_flow *flow;
    cv_task *task;
    cv_json input;
    cv_request plain, next; /* without paging, and with it */
    uint64_t cursor_id;
    cv_cursor *cursor;

    enum { CV_FETCHING, CV_FETCHED, CV_FETCH_FAILED } phase;
    cv_pager pager;
    cv_prefetch prefetch;
    cv_call *call;
    cv_nanos give_up_at; /* on a 'wait' */
    STAILQ_HEAD(, cv_sheet) sheets;
    cv_sheet *latest; /* kept when spent, to tell which items the next page repeats */

    cv_place written; /* before the oldest sheet */
    bool resumed;     /* from an earlier try's progress, which no reply has borne out yet */
    size_t skip;      /* items of the first page that the earlier try handled */
    uint64_t skip_print;
    struct {
        cv_place before;
        size_t count;
        uint64_t print;
    } short_page; /* the last that was handled, if rows can still be added to it */
    bool conditional;
    bool was_outage, unanswered;
    bool landed;       /* the write was done, and only its reply was of no use */
    cv_buf validators; /* JSON, of a list that was one page */
    cv_err failure;
};

/* Takes the task. */
cv_fetch *cv_fetch_start(cv_flow *flow, cv_task *task);
/* Takes in the replies that have come, and asks for more. */
void cv_fetch_advance(cv_fetch *fetch);
/* Gives back the task, which is then the caller's, with the progress made on it. */
cv_task *cv_fetch_free(cv_fetch *fetch);
/* Frees the buffers that finished fetches have left for later ones. */
void cv_fetch_drop_spares(cv_flow *flow);

/* For the call in hand. The second fails too, once no attempt is left. */
void cv_fetch_fail(cv_fetch *fetch, const char *why);
void cv_fetch_retry(cv_fetch *fetch, const char *why);

/* fetch_sheet.c */
/* On false, the fetch has failed, or asks again. */
bool cv_fetch_open_sheet(cv_fetch *fetch, cv_reply *reply, cv_sheet *sheet);
/* Whether a list ended on its first page only because its paging is left out or misspelled.
 * If so, it sets fetch->failure. */
bool cv_fetch_misses_pages(cv_fetch *fetch, const cv_reply *reply, const cv_sheet *sheet);

/* fetch_items.c */

/* Handles the items at hand, while there is room. Returns whether the fetch is over. */
bool cv_fetch_give_items(cv_fetch *fetch);
/* Appends nothing where no item has been handled. */
void cv_fetch_save_progress(cv_fetch *fetch, cv_buf *out);
/* False if the progress is of no use. */
bool cv_fetch_load_progress(cv_fetch *fetch, yyjson_val *progress);
void cv_sheet_free(cv_sheet *sheet); /* accepts NULL */

/* fetch_request.c */
/* Renders a flow's request for an input, which may be NULL. */
bool cv_flow_render(const cv_flow *flow, yyjson_val *input, cv_request *out, cv_err *err);
/* Makes fetch->plain, and begins the cursor. */
bool cv_fetch_prepare(cv_fetch *fetch, yyjson_val *cursor_progress, cv_err *err);
void cv_fetch_note_validators(cv_fetch *fetch, const cv_reply *reply);

/* response.c: the value that templates know as 'response'. body may be NULL. */
yyjson_val *cv_response_build(const cv_reply *reply, yyjson_val *body, cv_json *out);
