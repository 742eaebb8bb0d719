/* rows.h: reads a text as records, whole and in chunks. */
#pragma once

#include "fuzz.h"
#include "items/rows.h"

static inline bool read_rows(fuzz_case *c, const cv_rows_options *options, cv_str text, bool whole,
                             cv_batch *out) {
    cv_rows *rows = cv_rows_open(options);
    bool ok = true;
    while (ok && text.len)
        ok = cv_rows_feed(rows, next_chunk(c, &text, whole), false, out, &c->err);
    ok = ok && cv_rows_feed(rows, CV_STR(""), true, out, &c->err);
    cv_rows_close(rows);
    return ok;
}

/* Checks that the chunking makes no difference. */
static inline bool read_rows_both_ways(fuzz_case *c, const cv_rows_options *options, cv_str text,
                                       cv_batch *out) {
    CV_AUTO(cv_batch) chunked = {0};
    bool ok = read_rows(c, options, text, true, out);
    CHECK(ok == read_rows(c, options, text, false, &chunked));
    CHECK(!ok || same_bytes(&out->text, &chunked.text));
    return ok;
}
