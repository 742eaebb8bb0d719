/* buf.h: growable bytes. Zero is empty; set len to shorten it. */
#pragma once

#include "base/str.h"

#include <stdarg.h>

typedef struct {
    char *ptr;
    size_t len, capacity;
} cv_buf;

void cv_buf_grow(cv_buf *buf, size_t extra);

/* Makes room for extra bytes and returns where they go. The caller adds to len. */
static inline char *cv_buf_reserve(cv_buf *buf, size_t extra) {
    if (buf->capacity - buf->len <= extra)
        cv_buf_grow(buf, extra);
    return buf->ptr + buf->len;
}

static inline void cv_buf_add(cv_buf *buf, cv_str str) {
    if (str.len)
        memcpy(cv_buf_reserve(buf, str.len), str.ptr, str.len);
    buf->len += str.len;
}

static inline void cv_buf_addc(cv_buf *buf, char byte) {
    *cv_buf_reserve(buf, 1) = byte;
    buf->len++;
}

static inline void cv_buf_adds(cv_buf *buf, const char *text) {
    cv_buf_add(buf, cv_str_of(text));
}

/* Valid until the buffer next changes. */
static inline cv_str cv_buf_str(const cv_buf *buf) {
    return (cv_str){buf->ptr ? buf->ptr : "", buf->len};
}

/* The same, with a NUL after it. */
static inline const char *cv_buf_cstr(cv_buf *buf) {
    *cv_buf_reserve(buf, 0) = '\0';
    return buf->ptr;
}

static inline void cv_buf_set(cv_buf *buf, cv_str str) {
    buf->len = 0;
    cv_buf_add(buf, str);
}

void cv_buf_add_int(cv_buf *buf, int64_t value);
CV_PRINTF(2, 3) void cv_buf_printf(cv_buf *buf, const char *format, ...);
CV_PRINTF(2, 0) void cv_buf_vprintf(cv_buf *buf, const char *format, va_list args);
/* Removes the first count bytes. */
void cv_buf_consume(cv_buf *buf, size_t count);
void cv_buf_drop(cv_buf *buf);
