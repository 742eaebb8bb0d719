#include "codec/delimited.h"

bool cv_record_fits(size_t size, cv_err *err) {
    return size <= CV_RECORD_MAX_BYTES ||
           cv_fail(err, "a record is larger than the limit of %zu MiB",
                   CV_RECORD_MAX_BYTES / CV_MIB);
}

/* Finishes the held segment if a delimiter starts in it and ends in the chunk. */
static bool cut_at_seam(cv_delimited *framer, cv_str *chunk) {
    cv_buf *held = &framer->held;
    size_t overlap = framer->delimiter.len - 1, had = held->len;
    if (!had || !overlap)
        return false;
    size_t from = had - CV_MIN(had, overlap);
    cv_buf_add(held, cv_str_upto(*chunk, overlap));
    size_t at = cv_str_find(cv_str_from(cv_buf_str(held), from), framer->delimiter);
    held->len = at == CV_NOT_FOUND ? had : from + at;
    if (at == CV_NOT_FOUND)
        return false;
    *chunk = cv_str_from(*chunk, held->len + framer->delimiter.len - had);
    return true;
}

cv_frame_status cv_delimited_next(cv_delimited *framer, cv_str *chunk, cv_str *segment,
                                  cv_err *err) {
    if (cut_at_seam(framer, chunk)) {
        *segment = cv_delimited_tail(framer);
        return CV_FRAME_READY;
    }
    size_t at = cv_str_find(*chunk, framer->delimiter);
    cv_str piece = cv_str_upto(*chunk, at);
    if (!cv_record_fits(framer->held.len + piece.len, err))
        return CV_FRAME_FAILED;
    *chunk = cv_str_from(*chunk, piece.len + framer->delimiter.len);
    if (at == CV_NOT_FOUND || framer->held.len)
        cv_buf_add(&framer->held, piece);
    if (at == CV_NOT_FOUND)
        return CV_FRAME_HUNGRY;
    *segment = framer->held.len ? cv_delimited_tail(framer) : piece;
    return CV_FRAME_READY;
}

cv_str cv_delimited_tail(cv_delimited *framer) {
    cv_str tail = cv_buf_str(&framer->held);
    framer->held.len = 0;
    return tail;
}

void cv_delimited_drop(cv_delimited *framer) {
    cv_buf_drop(&framer->held);
}
