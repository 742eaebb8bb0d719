/* plan.h: a pipeline, checked and compiled. Every kind of file becomes one of these, by way of a
 * native document, and the engine knows nothing else. A plan lives in its decoder's arena. */
#pragma once

#include "codec/format.h"
#include "http/template.h"
#include "http/websocket.h"
#include "lang/jsonpath/jsonpath.h"
#include "step/step.h"
#include "store/store.h"

typedef enum {
    CV_OFFSET_LIMIT,
    CV_PAGE_NUMBER,
    CV_CURSOR,
    CV_LINK_HEADER,
    CV_NEXT_URL,
    CV_FIRST_PAGE_ONLY,
    CV_NOT_PAGED, /* nothing was said, so a reply that has more pages is a failure */
} cv_paging_type;

typedef struct {
    cv_paging_type type;
    const char *param; /* takes the offset, the page number or the cursor */
    const char *size_param;
    cv_param_place place;
    int64_t page_size, first, max_pages;
    const char *max_pages_key; /* as the user's file spells it */
    const cv_jsonpath *next, *total, *total_pages, *has_more;
    const char *next_header, *total_header; /* in place of next and total */
    bool text_totals;
    const char *base_url;
    int64_t empty_pages; /* in a row, whose new cursors are followed */
} cv_paging;

static inline bool cv_is_paged(const cv_paging *paging) {
    return paging->type < CV_FIRST_PAGE_ONLY;
}

static inline bool cv_is_numbered(const cv_paging *paging) {
    return paging->type == CV_OFFSET_LIMIT || paging->type == CV_PAGE_NUMBER;
}

typedef enum { CV_ABSENT_FAILS, CV_ABSENT_IS_EMPTY } cv_when_absent;

typedef struct {
    const cv_jsonpath *path; /* NULL is "$" */
    cv_when_absent if_null, if_missing;
} cv_items;

typedef struct {
    const cv_jsonpath *field;
    const char *param;
    cv_param_place place;
    const cv_node *initial;
    cv_nanos lookback; /* in billionths, also where it is a plain number */
    bool lookback_is_time, epoch, newest_first;
} cv_incremental;

/* Where records go. */
typedef struct {
    const char *name;
    cv_texts key;
    const cv_node *to;
    const cv_store **sinks;
    size_t sink_count;
    bool graph;
} cv_outlet;

/* A later record can then take the place of an earlier one. */
static inline bool cv_outlet_is_keyed(const cv_outlet *outlet) {
    return outlet->key.count || outlet->graph;
}

typedef enum { CV_USE, CV_SKIP, CV_RETRY, CV_FAIL } cv_response_action;

/* What is done with replies of some statuses. */
typedef struct {
    cv_status_range statuses;
    cv_response_action action;
    cv_items items;
    cv_steps steps;
    bool has_own_steps;
    cv_outlet *outlet;
} cv_rule;

typedef struct {
    int64_t accept;           /* CV_ACCEPT_UNSET, or how many failures leave the exit status 0 */
    int64_t accept_no_answer; /* if set, requests that got no reply count against it instead */
    int64_t window; /* if not 0, failures count only among that many of the latest records */
    const cv_node *dead_letter_node;
    const cv_store *dead_letter;
    cv_steps steps; /* for each letter */
} cv_on_error;

enum { CV_ACCEPT_UNSET = -1 };

typedef struct {
    cv_nanos every; /* 0 is no polling */
    bool conditional;
} cv_poll;

/* Asks again until the reply passes a test, as for an export job. */
typedef struct {
    const cv_jsonpath *until;
    cv_nanos every, timeout;
} cv_wait_for;

typedef struct {
    bool on;
    const char *delimiter;
    cv_texts events; /* the types to keep; none is all */
} cv_live;

typedef struct {
    cv_websocket_config socket;
    bool skip_binary;
} cv_websocket_settings;

typedef struct cv_stream cv_stream;
struct cv_stream {
    const char *name;
    const cv_node *node;
    /* With neither, the request is made once. */
    const cv_stream *parent;
    const cv_store *source;

    cv_http_config http;
    cv_request_template *request; /* with none, the input goes straight to the steps */
    bool writes;                  /* the request changes something on the server */
    cv_paging paging;
    unsigned formats; /* a set of 1 << cv_format; 0 is any */
    const cv_jsonpath *fail_when, *retry_when;
    cv_wait_for wait;
    cv_poll poll;
    cv_live live;
    bool is_websocket;
    cv_websocket_settings websocket;
    const cv_incremental *incremental;
    cv_on_error on_error;

    /* rules[0] is for a success that no other rule names, and has the stream's own items, steps
     * and outlet. */
    cv_rule *rules;
    size_t rule_count;
    cv_write_mode mode;

    /* Hashes of the settings, less auth: of what is asked for; of that and what else gives a place
     * in the list its meaning; and of all of them. */
    uint64_t request_print, paging_print, print;
};

typedef struct {
    const char *file;
    const char *name; /* of its state in a database */
    cv_http_config http;
    cv_stream *streams;
    size_t stream_count;
    bool tag_streams;
    cv_nanos checkpoint;
} cv_plan;

/* What the command line says over the file. Zero says nothing. */
typedef struct {
    const char *to;
    int64_t concurrency;
} cv_overrides;

extern const cv_form cv_pipeline_form;
/* document is a native pipeline. Nothing is opened but the files that the settings name. */
bool cv_plan_decode(cv_decoder *d, const cv_node *document, const cv_overrides *overrides,
                    const cv_plan **out, cv_err *err);

/* The most specific rule for a status, or NULL for a failure that no rule names. */
const cv_rule *cv_stream_rule(const cv_stream *stream, int status);
/* A stream's dead-letter store, decoded again as a source. */
bool cv_plan_letter_source(cv_decoder *d, const cv_plan *plan, const cv_stream *stream,
                           const cv_store **out, cv_err *err);

#define CV_DEAD_LETTERS "dead_letters" /* their stream, and so their table */
