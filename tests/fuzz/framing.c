/* delimiter § body. Events and segments are the same wherever the chunks break. */
#include "codec/sse.h"
#include "fuzz.h"

static void add_field(cv_buf *out, cv_str text) {
    cv_buf_printf(out, "%zu:", text.len);
    cv_buf_add(out, text);
}

static void list_events(fuzz_case *c, cv_str body, bool whole, cv_buf *out) {
    CV_AUTO(cv_sse) sse = {0};
    cv_sse_event event;
    while (body.len)
        for (cv_str chunk = next_chunk(c, &body, whole);
             cv_sse_next(&sse, &chunk, &event, &c->err) == CV_FRAME_READY;) {
            add_field(out, event.data);
            add_field(out, event.type);
            add_field(out, event.id);
        }
    add_field(out, cv_buf_str(&sse.last_id));
    cv_buf_add_int(out, sse.has_retry ? sse.retry_ms : -1);
}

static void check_segments(fuzz_case *c, cv_str delimiter, cv_str body) {
    CV_AUTO(cv_delimited) framer = {.delimiter = delimiter};
    cv_str expected = body, segment;
    while (body.len)
        for (cv_str chunk = next_chunk(c, &body, false);
             cv_delimited_next(&framer, &chunk, &segment, &c->err) == CV_FRAME_READY;) {
            CHECK(cv_str_find(expected, delimiter) == segment.len);
            CHECK(cv_str_eq(segment, cv_str_upto(expected, segment.len)));
            expected = cv_str_from(expected, segment.len + delimiter.len);
        }
    CHECK(cv_str_find(expected, delimiter) == CV_NOT_FOUND);
    CHECK(cv_str_eq(cv_delimited_tail(&framer), expected));
}

static void fuzz(fuzz_case *c) {
    cv_str delimiter = next_part(c), body = next_part(c);
    CV_AUTO(cv_buf) chunked = {0};
    list_events(c, body, true, &c->out);
    list_events(c, body, false, &chunked);
    CHECK(same_bytes(&c->out, &chunked));
    if (delimiter.len)
        check_segments(c, delimiter, body);
}
