/* From the bytes of a reply to text of a known format. */
#include "base/encode.h"
#include "codec/charset.h"
#include "codec/gzip.h"
#include "engine/page_parts.h"

bool cv_chunks_next(cv_chunks *chunks, cv_err *err) {
    chunks->buffer.len = 0;
    if (!cv_spool_read(chunks->spool, chunks->offset, CV_BATCH_BYTES, &chunks->buffer, err))
        return false;
    chunks->bytes = cv_buf_str(&chunks->buffer);
    chunks->offset += chunks->bytes.len;
    chunks->last = chunks->offset == chunks->spool->size;
    return true;
}

void cv_chunks_drop(cv_chunks *chunks) {
    cv_buf_drop(&chunks->buffer);
}

static bool peek(const cv_spool *body, cv_buf *scratch, cv_str *start, cv_err *err) {
    scratch->len = 0;
    if (body->on_disk && !cv_spool_read(body, 0, CV_KIB, scratch, err))
        return false;
    *start = cv_str_upto(cv_buf_str(body->on_disk ? scratch : &body->memory), CV_KIB);
    return true;
}

static void replace_body(cv_page *page, cv_spool *plainer) {
    cv_spool_drop(&page->unwrapped);
    page->unwrapped = *plainer;
    page->body = &page->unwrapped;
    *plainer = (cv_spool){0};
}

static bool inflate_body(cv_page *page, cv_err *err) {
    CV_AUTO(cv_gunzip) gunzip = {0};
    CV_AUTO(cv_spool) plain = {0};
    CV_AUTO(cv_chunks) in = {page->body};
    for (cv_str output = {0}; output.len || !in.last;)
        if ((output.len == 0 && !cv_chunks_next(&in, err)) ||
            !cv_gunzip_next(&gunzip, &in.bytes, in.last, &output, err) ||
            !cv_spool_add(&plain, output, err))
            return false;
    replace_body(page, &plain);
    return true;
}

static bool recode_body(cv_page *page, cv_charset *charset, cv_err *err) {
    CV_AUTO(cv_spool) plain = {0};
    CV_AUTO(cv_chunks) in = {page->body};
    while (!in.last)
        if (!cv_chunks_next(&in, err) ||
            !cv_spool_add(&plain, cv_charset_decode(charset, in.bytes, in.last), err))
            return false;
    replace_body(page, &plain);
    return true;
}

static cv_format likely_format(const cv_page_hints *hints, cv_str start) {
    cv_format format = cv_format_of_content_type(hints->content_type);
    if (format == CV_FORMAT_UNKNOWN)
        format = cv_format_of_name(hints->url_path);
    if (format != CV_FORMAT_UNKNOWN)
        return format;
    start = cv_str_trim(cv_without_bom(start));
    bool is_text = !hints->items && cv_str_starts_nocase(hints->content_type, "text/plain") &&
                   !cv_str_starts(start, "{") && !cv_str_starts(start, "[");
    return is_text ? CV_FORMAT_TEXT : CV_FORMAT_JSON;
}

bool cv_page_unwrap(cv_page *page, const cv_page_hints *hints, cv_err *err) {
    CV_AUTO(cv_buf) scratch = {0};
    cv_str start;
    if (!peek(page->body, &scratch, &start, err))
        return false;
    if (cv_is_gzip(start) && !(inflate_body(page, err) && peek(page->body, &scratch, &start, err)))
        return false;

    cv_format format = likely_format(hints, start);
    if (hints->formats && !(hints->formats & 1U << format))
        format = (cv_format)__builtin_ctz(hints->formats);
    page->facts.format = format;

    cv_str label = cv_charset_label(hints->content_type);
    if (format == CV_FORMAT_XML && label.len == 0)
        label = cv_xml_declared_charset(start);
    CV_AUTO(cv_charset) charset;
    cv_charset_open(&charset, label);
    return !(charset.converts || cv_has_utf16_bom(start)) || recode_body(page, &charset, err);
}
