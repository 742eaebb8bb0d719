#include "codec/sse.h"

#include "base/encode.h"

#include <ctype.h>

/* Searches by windows, so that lines that end in a lone CR do not each cost a search for a
 * distant LF. Gives text.len if no line ends. */
static size_t find_line_end(cv_str text) {
    for (size_t at = 0; at < text.len; at += CV_KIB) {
        const char *window = text.ptr + at;
        size_t len = CV_MIN(text.len - at, CV_KIB);
        const char *lf = memchr(window, '\n', len);
        const char *cr = memchr(window, '\r', lf ? (size_t)(lf - window) : len);
        if (cr || lf)
            return (size_t)((cr ? cr : lf) - text.ptr);
    }
    return text.len;
}

static cv_frame_status next_line(cv_sse *sse, cv_str *chunk, cv_str *line, cv_err *err) {
    if (sse->after_cr && chunk->len) {
        *chunk = cv_str_from(*chunk, chunk->ptr[0] == '\n');
        sse->after_cr = false;
    }
    *line = cv_str_upto(*chunk, find_line_end(*chunk));
    if (!cv_record_fits(sse->data.len + sse->line.len + line->len, err))
        return CV_FRAME_FAILED;
    bool ended = line->len < chunk->len;
    if (ended)
        sse->after_cr = chunk->ptr[line->len] == '\r';
    *chunk = cv_str_from(*chunk, line->len + 1);
    if (!ended || sse->line.len) {
        cv_buf_add(&sse->line, *line);
        *line = cv_buf_str(&sse->line);
    }
    if (!ended)
        return CV_FRAME_HUNGRY;
    sse->line.len = 0;
    if (!sse->started)
        *line = cv_without_bom(*line);
    sse->started = true;
    return CV_FRAME_READY;
}

static void take_field(cv_sse *sse, cv_str line) {
    const char *colon = memchr(line.ptr, ':', line.len);
    cv_str name = cv_str_upto(line, colon ? (size_t)(colon - line.ptr) : line.len);
    cv_str value = cv_str_from(line, name.len + 1);
    value = cv_str_from(value, value.len && value.ptr[0] == ' ');
    if (cv_str_is(name, "data")) {
        cv_buf_add(&sse->data, value);
        cv_buf_addc(&sse->data, '\n');
    } else if (cv_str_is(name, "event")) {
        cv_buf_set(&sse->type, value);
    } else if (cv_str_is(name, "id") && !memchr(value.ptr, '\0', value.len)) {
        cv_buf_set(&sse->id, value);
        sse->has_id = true;
    } else if (cv_str_is(name, "retry") && value.len && isdigit((unsigned char)value.ptr[0])) {
        sse->has_retry |= cv_str_to_int(value, &sse->retry_ms);
    }
}

/* An event with no data is none, but its id counts. */
static bool dispatch(cv_sse *sse, cv_sse_event *event) {
    if (sse->has_id)
        cv_buf_set(&sse->last_id, cv_buf_str(&sse->id));
    bool has_data = sse->data.len > 0;
    if (has_data)
        *event = (cv_sse_event){.data = {sse->data.ptr, sse->data.len - 1},
                                .type = sse->type.len ? cv_buf_str(&sse->type) : CV_STR("message"),
                                .id = cv_buf_str(&sse->last_id)};
    sse->data.len = sse->type.len = 0;
    sse->has_id = false;
    return has_data;
}

cv_frame_status cv_sse_next(cv_sse *sse, cv_str *chunk, cv_sse_event *event, cv_err *err) {
    for (;;) {
        cv_str line;
        cv_frame_status status = next_line(sse, chunk, &line, err);
        if (status != CV_FRAME_READY)
            return status;
        if (line.len)
            take_field(sse, line);
        else if (dispatch(sse, event))
            return CV_FRAME_READY;
    }
}

void cv_sse_restart(cv_sse *sse) {
    cv_buf_drop(&sse->line); /* a huge event may be what ended the last connection */
    cv_buf_drop(&sse->data);
    sse->type.len = 0;
    sse->started = sse->after_cr = sse->has_id = false;
}

void cv_sse_drop(cv_sse *sse) {
    cv_buf *buffers[] = {&sse->last_id, &sse->line, &sse->data, &sse->type, &sse->id};
    for (size_t i = 0; i < CV_COUNT(buffers); i++)
        cv_buf_drop(buffers[i]);
}
