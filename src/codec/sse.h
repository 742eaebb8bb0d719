/* sse.h: server-sent events, by the WHATWG rules, wherever chunks break. No I/O. */
#pragma once

#include "codec/delimited.h"

/* Bytes as they came: writing them as JSON, or cv_utf8_repair, makes them UTF-8. */
typedef struct {
    cv_str data;
    cv_str type; /* "message" unless the event names one */
    cv_str id;   /* the last one given, by this event or an earlier one */
} cv_sse_event;

/* Zero is the start of a stream. */
typedef struct {
    cv_buf last_id;   /* for Last-Event-ID; an id counts once its event is complete */
    int64_t retry_ms; /* the server's wish, if has_retry */
    bool has_retry;
    /* The rest is private. */
    cv_buf line, data, type, id;
    bool started, after_cr, has_id;
} cv_sse;

/* Takes bytes from *chunk up to the end of an event, which is valid until the next call.
 * Fails past CV_RECORD_MAX_BYTES. */
cv_frame_status cv_sse_next(cv_sse *sse, cv_str *chunk, cv_sse_event *event, cv_err *err);
/* For a new connection: forgets an unfinished event, and keeps the last id and the retry. */
void cv_sse_restart(cv_sse *sse);
void cv_sse_drop(cv_sse *sse);
