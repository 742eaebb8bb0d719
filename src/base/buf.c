#include "base/buf.h"

#include <stdio.h>

void cv_buf_grow(cv_buf *buf, size_t extra) {
    if (extra > SIZE_MAX / 4 - buf->len)
        cv_out_of_memory();
    buf->capacity = CV_MAX(CV_MAX(buf->capacity * 2, 64), buf->len + extra + 1);
    buf->ptr = cv_realloc(buf->ptr, buf->capacity);
}

void cv_buf_add_int(cv_buf *buf, int64_t value) {
    char digits[20];
    size_t at = sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        digits[--at] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        digits[--at] = '-';
    cv_buf_add(buf, (cv_str){digits + at, sizeof digits - at});
}

void cv_buf_printf(cv_buf *buf, const char *format, ...) {
    va_list args;
    va_start(args, format);
    cv_buf_vprintf(buf, format, args);
    va_end(args);
}

void cv_buf_vprintf(cv_buf *buf, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    char *end = cv_buf_reserve(buf, 0);
    size_t room = buf->capacity - buf->len;
    int written = vsnprintf(end, room, format, args);
    size_t len = written > 0 ? (size_t)written : 0;
    if (len >= room)
        vsnprintf(cv_buf_reserve(buf, len), len + 1, format, again);
    va_end(again);
    buf->len += len;
}

void cv_buf_consume(cv_buf *buf, size_t count) {
    buf->len -= count;
    if (count && buf->len)
        memmove(buf->ptr, buf->ptr + count, buf->len);
}

void cv_buf_drop(cv_buf *buf) {
    free(buf->ptr);
    *buf = (cv_buf){0};
}
