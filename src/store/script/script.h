/* script.h: the script store's two halves. store.c makes the calls, hands out each reply's
 * records and keeps the position. A flavour turns a script's words into requests and records. */
#pragma once

#include "http/http.h"
#include "lang/js/js.h"
#include "store/store.h"

typedef struct cv_script_flavour cv_script_flavour;

typedef struct {
    const char *url, *method, *file;
    cv_pairs query;
    bool probe;
    cv_statuses statuses;
    cv_source source;
    cv_js_options js;
    const cv_node *node, *own_http, *opencdc;

    cv_http_config http;
    const cv_script_flavour *flavour;
    void *script;    /* the flavour's */
    cv_nanos period; /* of an endless source, from one request to the next */
    bool endless;
} cv_script_options;

/* What one reply gave. Positions are JSON. */
typedef struct {
    cv_batch records;
    cv_batch positions; /* empty, or the one after each record; an empty one moves nothing */
    cv_buf position;    /* after them all; empty moves nothing */
    bool more;          /* the next request follows at once */
    const char *flaw;   /* why the reply must be asked for again */
} cv_script_page;

struct cv_script_flavour {
    /* Sets options->script, which lives in the arena. It may finish options->url. */
    bool (*load)(cv_decoder *d, cv_script_options *options, cv_err *err);
    /* Changes *request, which asks for the configured URL. position is NULL at first. */
    bool (*request)(void *script, yyjson_val *position, cv_request *request, cv_err *err);
    /* Fills an empty page. */
    bool (*parse)(void *script, yyjson_val *position, const cv_reply *reply, cv_str body,
                  cv_script_page *page, cv_err *err);
    /* Optional. The list is read from its start, so the script must forget any earlier try. */
    void (*restart)(void *script);
};

extern const cv_script_flavour cv_native_flavour, cv_opencdc_flavour;
extern const cv_field cv_script_opencdc_fields[];
